// The timeline behind the page, in columns, and the lanes that it is sorted into. Everything in a
// track is in order of time, so drawing can search for each pixel instead of visiting each item.

// As enum span_kind.
const RUNNING = 0,
  RUNNABLE = 1,
  BLOCKED = 2,
  SLEEPING = 3,
  HARD_IRQ = 4,
  SOFT_IRQ = 5,
  SYSCALL = 6,
  CALL = 7,
  USER_FRAME = 8,
  KERNEL_FRAME = 9;
const KIND_NAMES = [
  "running",
  "waiting for a CPU",
  "blocked",
  "sleeping",
  "interrupt",
  "softirq",
  "system call",
  "call",
  "sampled",
  "sampled in the kernel",
];

/**
 * The first position at which a test holds, given that it holds at all later ones.
 * @param {number} count @param {(position: number) => boolean} test
 */
function firstWhere(count, test) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The first position from `low` on whose item is at or after a time. The next pixel's is near, so
 * this looks in growing steps before it halves.
 * @param {number[]} track @param {ArrayLike<number>} times @param {number} time @param {number} low
 */
function firstReaching(track, times, time, low) {
  let high = low;
  for (let step = 1; high < track.length && times[track[high]] < time; step *= 4) {
    low = high + 1;
    high += step;
  }
  for (high = Math.min(high, track.length); low < high;) {
    const middle = (low + high) >>> 1;
    if (times[track[middle]] >= time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Exact to the nanosecond, unless `digits` says how many matter.
 * @param {number} nanoseconds
 */
function duration(nanoseconds, digits = 15) {
  const power = Math.min(Math.floor(Math.log10(Math.abs(nanoseconds) || 1) / 3), 3);
  const unit = ["ns", "\u00b5s", "ms", "s"][power];
  return `${Number((nanoseconds / 1000 ** power).toPrecision(digits))} ${unit}`;
}

/**
 * Splits a flat list into columns. A `timed` list starts each row with a step in time.
 * @template {string} Name
 * @param {number[]} flat @param {Name[]} names
 */
function columnsOf(flat, names, timed = true) {
  const count = flat.length / names.length;
  const columns = /** @type {Record<Name, Float64Array | Int32Array>} */ ({});
  names.forEach((name, offset) => {
    const isTime = timed && (offset === 0 || name === "lasted");
    const column = (columns[name] = isTime ? new Float64Array(count) : new Int32Array(count));
    for (let i = 0; i < count; i++) column[i] = flat[i * names.length + offset];
    if (timed && offset === 0) for (let i = 1; i < count; i++) column[i] += column[i - 1];
  });
  return { ...columns, count };
}

// A CPU or a task. Its tracks hold the numbers of spans and of events.
class Lane {
  /** @param {string} name @param {number} cpu or -1 @param {number} task or 0 */
  constructor(name, cpu, task) {
    this.name = name;
    this.cpu = cpu;
    this.task = task;
    /** @type {number[]} */ this.states = [];
    /** @type {number[]} */ this.hardIrqs = [];
    /** @type {number[]} */ this.softIrqs = [];
    /**
     * System calls, calls and samples, each by depth.
     * @type {number[][][]}
     */
    this.nests = [[], [], []];
    /** @type {number[][]} */ this.rows = [];
    /**
     * Those that pass the filters.
     * @type {number[]}
     */
    this.events = [];
    /** @type {number[]} */ this.matches = [];
    this.busy = this.weight = 0;
    this.isOpen = this.isShown = false;
    this.top = this.height = 0;
  }
}

class Timeline {
  /**
   * @param {{ title: string, startSeconds: number, startNanoseconds: number, length: number, notes:
   *   string[], strings: string[], tasks: number[], frames: number[], events: number[], spans:
   *   number[], wakeups: number[] }} data
   */
  constructor(data) {
    this.title = data.title;
    this.notes = data.notes;
    this.origin = [data.startSeconds, data.startNanoseconds];
    this.length = Math.max(data.length, 1);
    this.strings = data.strings;
    this.tasks = columnsOf(data.tasks, ["pid", "tid", "name"], false);
    this.frames = columnsOf(data.frames, ["caller", "name"], false);
    this.events = columnsOf(data.events, ["time", "cpu", "task", "name", "text", "stack"]);
    this.spans = columnsOf(data.spans, ["end", "lasted", "cpu", "task", "name", "kind", "depth"]);
    this.wakeups = columnsOf(data.wakeups, ["time", "lasted", "cpu", "runCpu", "waker", "woken"]);
    /** @type {Lane[]} */
    this.cpuLanes = [];
    this.taskLanes = Array.from(
      this.tasks.tid,
      (tid, task) =>
        new Lane(this.strings[this.tasks.name[task]] + (tid > 0 ? `-${tid}` : ""), -1, task),
    );
    /**
     * How many events have each name.
     * @type {Map<number, number>}
     */
    this.counts = new Map();
    this.hasKind = KIND_NAMES.map(() => false);
    this.sortSpans();
    this.countEvents();
    this.lanes = this.orderLanes();

    // What the filters and the search have left.
    this.passesTask = new Uint8Array(this.tasks.count);
    this.isMatch = new Uint8Array(this.strings.length);
    this.listed = this.matches = new Uint32Array(0);
  }

  /** @param {number} cpu */
  cpuLane(cpu) {
    return (this.cpuLanes[cpu] ||= new Lane(`CPU ${cpu}`, cpu, 0));
  }

  sortSpans() {
    const { count, kind, cpu, task, depth, lasted } = this.spans;
    for (let span = 0; span < count; span++) {
      const lane = this.taskLanes[task[span]],
        what = kind[span];
      this.hasKind[what] = true;
      lane.weight++;
      if (what >= SYSCALL) {
        (lane.nests[Math.min(what, USER_FRAME) - SYSCALL][depth[span]] ||= []).push(span);
        continue;
      }
      for (const each of cpu[span] < 0 ? [lane] : [lane, this.cpuLane(cpu[span])]) {
        (what === HARD_IRQ ? each.hardIrqs : what === SOFT_IRQ ? each.softIrqs : each.states).push(
          span,
        );
        if (what === RUNNING) each.busy += lasted[span];
      }
    }
    for (const lane of this.taskLanes) lane.rows = lane.nests.flat();
  }

  countEvents() {
    const { count, name, cpu, task } = this.events;
    for (let event = 0; event < count; event++) {
      this.counts.set(name[event], (this.counts.get(name[event]) || 0) + 1);
      this.taskLanes[task[event]].weight++;
      if (cpu[event] >= 0) this.cpuLane(cpu[event]);
    }
    for (const woken of this.wakeups.woken) this.taskLanes[woken].weight++;
  }

  // The busiest tasks come first, and have their calls unfolded as far as a screen holds them.
  orderLanes() {
    const hasCpus = this.cpuLanes.length > 0;
    const tasks = this.taskLanes
      .filter(
        ({ task, weight, rows }) => weight && (this.tasks.tid[task] > 0 || rows.length || !hasCpus),
      )
      .sort((a, b) => b.busy - a.busy || b.weight - a.weight);
    let room = 32;
    for (const lane of tasks.filter(({ rows }) => rows.length)) {
      lane.isOpen = room === 32 || lane.rows.length <= room;
      room -= lane.rows.length;
    }
    return [...this.cpuLanes.filter(Boolean), ...tasks];
  }

  /**
   * @param {{ task: ((name: string) => boolean) | null, search: ((text: string) => boolean) | null,
   *   onlyMatches: boolean, hiddenCpus: Set<number>, hiddenNames: Set<number> }} filter
   */
  apply({ task: wantsTask, search, onlyMatches, hiddenCpus, hiddenNames }) {
    const { count, cpu, task, name, text, stack } = this.events,
      { frames, taskLanes, cpuLanes } = this;
    const isMatch = (this.isMatch = Uint8Array.from(this.strings, (string) =>
      Number(search !== null && string !== "" && search(string)),
    ));
    const stackMatches = new Uint8Array(frames.count);
    for (let i = 1; i < frames.count; i++)
      stackMatches[i] = isMatch[frames.name[i]] | stackMatches[frames.caller[i]];
    const passesTask = (this.passesTask = Uint8Array.from(taskLanes, (lane) =>
      Number(!wantsTask || wantsTask(lane.name)),
    ));
    for (const lane of [...this.lanes, ...taskLanes])
      Object.assign(lane, { events: [], matches: [] });
    for (const lane of this.lanes)
      lane.isShown = lane.cpu < 0 ? passesTask[lane.task] > 0 : !hiddenCpus.has(lane.cpu);

    const listed = new Uint32Array(count),
      matches = new Uint32Array(count);
    let listedCount = 0,
      matchCount = 0;
    for (let event = 0; event < count; event++) {
      const matched =
        isMatch[name[event]] |
        isMatch[text[event]] |
        isMatch[this.tasks.name[task[event]]] |
        stackMatches[stack[event]];
      if (!passesTask[task[event]] || hiddenCpus.has(cpu[event]) || hiddenNames.has(name[event]))
        continue;
      if (onlyMatches && search && !matched) continue;
      const ofTask = taskLanes[task[event]],
        ofCpu = cpu[event] < 0 ? null : cpuLanes[cpu[event]];
      listed[listedCount++] = event;
      ofTask.events.push(event);
      ofCpu?.events.push(event);
      if (!matched) continue;
      matches[matchCount++] = event;
      ofTask.matches.push(event);
      ofCpu?.matches.push(event);
    }
    this.listed = listed.subarray(0, listedCount);
    this.matches = matches.subarray(0, matchCount);
  }

  /**
   * The event in a track that is nearest to a time, or -1.
   * @param {ArrayLike<number>} track
   * @param {number} time
   */
  nearestEvent(track, time) {
    const times = this.events.time,
      after = firstWhere(track.length, (i) => times[track[i]] >= time);
    const takesEarlier =
      after === track.length ||
      (after > 0 && time - times[track[after - 1]] < times[track[after]] - time);
    return track[after - Number(takesEarlier)] ?? -1;
  }

  /** @param {number} span */
  startOf(span) {
    return this.spans.end[span] - this.spans.lasted[span];
  }

  /**
   * The span in a track that lies within `slack` of a time, or -1.
   * @param {number[]} track
   * @param {number} time
   * @param {number} slack
   */
  spanAt(track, time, slack) {
    for (const reach of [0, slack]) {
      const span = track[firstWhere(track.length, (i) => this.spans.end[track[i]] > time - reach)];
      if (span !== undefined && this.startOf(span) <= time + reach) return span;
    }
    return -1;
  }

  /** @param {number} span @param {Lane} lane */
  spanName(span, lane) {
    const { kind, name, task } = this.spans;
    if (kind[span] > SLEEPING) return this.strings[name[span]];
    return lane.cpu < 0 ? KIND_NAMES[kind[span]] : this.taskLanes[task[span]].name;
  }

  /**
   * A time as the recording has it, in seconds.
   * @param {number} time
   */
  timestamp(time) {
    const nanoseconds = this.origin[1] + Math.round(time);
    const seconds = this.origin[0] + Math.floor(nanoseconds / 1e9);
    return `${seconds}.${String(nanoseconds % 1e9).padStart(9, "0")}`;
  }

  /**
   * The innermost first.
   * @param {number} event
   */
  stackOf(event) {
    const names = [];
    for (let frame = this.events.stack[event]; frame; frame = this.frames.caller[frame])
      names.push(this.strings[this.frames.name[frame]]);
    return names;
  }
}
