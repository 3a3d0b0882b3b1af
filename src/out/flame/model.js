// The profile behind the page, and the trees that are drawn from it. A tree's boxes are worked out
// only once they are wide enough to see, which keeps a page of a million nodes quick.

/**
 * @typedef {{ title: string, unit: string, differential?: boolean, frames: [string, number,
 *   number][], nodes: number[] }} FlameData
 * @typedef {{ name: string, kind: number, id: number, matches: boolean, shade?: number }} Func
 * @typedef {{ func: Func, parent: Box | null, depth: number, start: number, weights: number[],
 *   nodes: number[], leaves: number[], children: Box[] | null }} Box
 * @typedef {{ func: Func, self: number[], total: number[], skipTo: number }} FunctionRow
 * @typedef {{ thread: number | string, inverted: boolean, side: number }} ViewOptions
 */
const KINDS = ["user", "kernel", "JIT", "inlined", "label"],
  LABEL = 4;

class Profile {
  // Nodes come each before its children, so a subtree is the range from a node to its `end`.
  /** @param {FlameData} data */
  constructor(data) {
    const stride = data.differential ? 4 : 3,
      count = data.nodes.length / stride + 1;
    this.frames = data.frames.map(([name, kind, tid]) => ({ name, kind, tid }));
    this.count = count;
    this.parent = new Uint32Array(count);
    this.frame = new Uint32Array(count);
    this.end = new Uint32Array(count);
    this.self = [new Float64Array(count), new Float64Array(count)]; // now, and before
    const path = [0];
    for (let node = 1, at = 0; node < count; node++, at += stride) {
      this.parent[node] = path[data.nodes[at]];
      path[data.nodes[at] + 1] = node;
      this.frame[node] = data.nodes[at + 1];
      this.self[0][node] = data.nodes[at + 2];
      this.self[1][node] = data.differential ? data.nodes[at + 3] : 0;
    }
    this.total = this.self.map((weights) => weights.slice());
    for (let node = count - 1; node > 0; node--) {
      const parent = this.parent[node];
      this.end[node] ||= node + 1;
      this.end[parent] ||= this.end[node];
      for (const totals of this.total) totals[parent] += totals[node];
    }
  }

  /** @param {number} node */
  children(node) {
    const found = [];
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) found.push(child);
    return found;
  }

  threads() {
    return this.children(0)
      .filter((node) => this.frames[this.frame[node]].tid)
      .sort((a, b) => this.total[0][b] - this.total[0][a]);
  }
}

// One way to look at a profile: some of its threads, from the root or from the leaves.
class View {
  // `thread` is a node, "merged" or "split". `side` is 1 to take widths from the earlier profile.
  /** @param {Profile} profile @param {ViewOptions} options */
  constructor(profile, { thread, inverted, side }) {
    this.profile = profile;
    this.inverted = inverted;
    this.side = side;
    /** @type {FunctionRow[] | null} */
    this.rows = null;
    this.tops = typeof thread === "number" ? [thread] : profile.children(0);
    /** @type {Map<string, Func>} */
    const known = new Map();
    this.functionOf = profile.frames.map(({ name, kind, tid }) => {
      if (tid && thread !== "merged") name += `-${tid}`;
      const key = kind + name;
      if (!known.has(key)) known.set(key, { name, kind, id: known.size, matches: false });
      return /** @type {Func} */ (known.get(key));
    });
    this.functions = [...known.values()];
    this.root = this.newBox({ name: "all", kind: LABEL, id: -1, matches: false }, null);
    for (const top of this.tops) this.weigh(this.root, profile.total, top);
  }

  /** @param {Func} func @param {Box | null} parent @returns {Box} */
  newBox(func, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    return {
      func,
      parent,
      depth,
      start: 0,
      weights: [0, 0],
      nodes: [],
      leaves: [],
      children: null,
    };
  }

  /** @param {Box} box @param {Float64Array[]} weights @param {number} node */
  weigh(box, weights, node) {
    box.weights[0] += weights[0][node];
    box.weights[1] += weights[1][node];
  }

  /** @param {Box} box */
  width(box) {
    return box.weights[this.side];
  }

  /** @param {(node: number) => unknown} visit */
  eachNode(visit) {
    for (const top of this.tops)
      for (let node = top; node < this.profile.end[top]; node++) visit(node);
  }

  // Calls visit(node, weighed) for what lies next to a box: `weighed` is the node whose weight
  // counts.
  /** @param {Box} box @param {(node: number, weighed: number) => void} visit */
  eachNeighbour(box, visit) {
    const { self, parent } = this.profile;
    if (!this.inverted && !box.parent) this.tops.forEach((node) => visit(node, node));
    else if (!this.inverted)
      box.nodes.forEach((n) => this.profile.children(n).forEach((c) => visit(c, c)));
    else if (!box.parent)
      this.eachNode((node) => (self[0][node] || self[1][node]) && visit(node, node));
    else box.nodes.forEach((node, i) => parent[node] && visit(parent[node], box.leaves[i]));
  }

  /** @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const byFunction = new Map(),
      weights = this.inverted ? this.profile.self : this.profile.total;
    this.eachNeighbour(box, (node, weighed) => {
      const func = this.functionOf[this.profile.frame[node]];
      let child = byFunction.get(func);
      if (!child) byFunction.set(func, (child = this.newBox(func, box)));
      child.nodes.push(node);
      if (this.inverted) child.leaves.push(weighed);
      this.weigh(child, weights, weighed);
    });
    /** @param {Box} a @param {Box} b */
    const byName = (a, b) => (a.func.name < b.func.name ? -1 : 1);
    box.children = [...byFunction.values()]
      .filter((child) => this.width(child) > 0)
      .sort(this.inverted ? (a, b) => this.width(b) - this.width(a) : byName);
    let start = box.start;
    for (const child of box.children) {
      child.start = start;
      start += this.width(child);
    }
    return box.children;
  }

  // Marks the functions that match, and returns the weight of the stacks that hold any of them.
  /** @param {(name: string) => boolean} matches */
  search(matches) {
    const { frame, end, total } = this.profile;
    for (const func of this.functions) func.matches = matches(func.name);
    let weight = 0,
      skipTo = 0;
    this.eachNode((node) => {
      if (node < skipTo || !this.functionOf[frame[node]].matches) return;
      weight += total[this.side][node];
      skipTo = end[node];
    });
    return weight;
  }

  // Each function's own weight and its total, in which a recursive call counts once.
  table() {
    if (this.rows) return this.rows;
    const { frame, end, self, total } = this.profile;
    const rows = this.functions.map((func) => ({ func, self: [0, 0], total: [0, 0], skipTo: 0 }));
    this.eachNode((node) => {
      const row = rows[this.functionOf[frame[node]].id],
        outermost = node >= row.skipTo;
      for (let side = 0; side < 2; side++) {
        row.self[side] += self[side][node];
        if (outermost) row.total[side] += total[side][node];
      }
      if (outermost) row.skipTo = end[node];
    });
    return (this.rows = rows.filter((row) => row.total[0] || row.total[1]));
  }
}
