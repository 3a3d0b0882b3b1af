# Copies the static binary to every host, runs a script or takes a CPU profile there, fetches the
# result into results/HOST.*, and leaves nothing behind.
#
#   ansible-playbook -i hosts trowel.yml                           # a profile; also results/all.html
#   ansible-playbook -i hosts trowel.yml -e tool=runqlat -e seconds=30
#   ansible-playbook -i hosts trowel.yml -e script=mine.bt -e format=json
- name: Trace with trowel
  hosts: all
  become: true
  gather_facts: true
  gather_subset: ["!all", "!min", "platform"]
  vars:
    seconds: 10
    format: text # or json, html or folded
    pid: "" # only this process
    dist: "{{ playbook_dir }}/../../dist" # where trowel-linux-ARCH is
    results: "{{ lookup('env', 'PWD') }}/results"
    is_profile: "{{ script is undefined and tool is undefined }}"
    ending: "{{ 'folded' if is_profile | bool else 'txt' if format == 'text' else format }}"
    trowel: "{{ folder.path }}/trowel"
    target: "{{ ['-p', pid | string] if pid else [] }}"
  tasks:
    - name: Make a private folder
      ansible.builtin.tempfile:
        state: directory
        path: /var/tmp
        prefix: trowel.
      register: folder

    - name: Trace, and clean up whatever happens
      block:
        - name: Copy trowel
          ansible.builtin.copy:
            src: "{{ dist }}/trowel-linux-{{ ansible_architecture }}"
            dest: "{{ trowel }}"
            mode: "0700"

        - name: Copy the script
          ansible.builtin.copy:
            src: "{{ script if script is abs else lookup('env', 'PWD') ~ '/' ~ script }}"
            dest: "{{ folder.path }}/script.bt"
            mode: "0600"
          when: script is defined

        - name: Take a profile
          ansible.builtin.command:
            chdir: "{{ folder.path }}"
            argv: "{{ [trowel, 'flame', '-d', seconds | string, '-o', 'result.folded'] + (target or ['-a']) }}"
          when: is_profile | bool
          register: profiled

        - name: Run the script
          ansible.builtin.command:
            chdir: "{{ folder.path }}"
            argv: >-
              {{ ['timeout', '--preserve-status', '--signal=INT', seconds | string,
                  trowel, '-q', '-f', format, '-o', 'result.' ~ ending]
                 + target + [tool | default('script.bt')] }}
          when: not is_profile | bool
          register: traced

        - name: Show what trowel said, such as what it lost
          ansible.builtin.debug:
            msg: "{{ profiled.stderr_lines | default([]) + traced.stderr_lines | default([]) }}"

        - name: Fetch the result
          ansible.builtin.fetch:
            src: "{{ folder.path }}/result.{{ ending }}"
            dest: "{{ results }}/{{ inventory_hostname }}.{{ ending }}"
            flat: true
      always:
        - name: Remove the folder
          ansible.builtin.file:
            path: "{{ folder.path }}"
            state: absent

    - name: Draw one flame graph, with a root for each host
      ansible.builtin.command:
        chdir: "{{ results }}"
        argv: >-
          {{ [dist ~ '/trowel-linux-' ~ lookup('pipe', 'uname -m'), 'flame', '-o', 'all.html', '--merge']
             + ansible_play_hosts | map('regex_replace', '$', '.folded') | list }}
      when: is_profile | bool
      delegate_to: localhost
      become: false
      run_once: true
