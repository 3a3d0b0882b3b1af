# Scrapes `trowel serve runqlat biolatency`. The 99th percentile of the time that threads wait for a
# CPU is then:
#
#   histogram_quantile(0.99, sum by (instance, le) (rate(trowel_runqlat_usecs_bucket[5m])))
#
# Both tools have a map @usecs. With runqlat alone, the name is trowel_usecs_bucket.
scrape_configs:
  - job_name: trowel
    scrape_interval: 15s
    # For hosts that run with --token-file:
    # authorization:
    #   credentials_file: /etc/prometheus/trowel.token
    static_configs:
      - targets: ["127.0.0.1:9746"]
