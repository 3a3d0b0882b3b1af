// Times a timeline page as its user works it, and says the milliseconds that each thing takes.

function timed(act) {
  const start = performance.now();
  act();
  drawNow();
  plot.pen.getImageData(0, 0, 1, 1); // waits for the pixels
  document.body.getBoundingClientRect(); // and for the list's layout
  return performance.now() - start;
}

function timePage() {
  say("events", timeline.events.count);
  say("open", performance.now());
  const frames = [];
  for (const key of "+-") {
    for (let level = 0; level < 20; level++)
      for (const each of [key, "ArrowRight", "ArrowLeft", "ArrowDown", "c"])
        frames.push(timed(() => press(each)));
  }
  frames.sort((a, b) => a - b);
  say("median", frames[frames.length / 2]);
  say("p95", frames[frames.length * 0.95]);
  say(
    "search",
    timed(() => type("pong|preempted")),
  );
}
