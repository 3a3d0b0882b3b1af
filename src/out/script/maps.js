// A map's printings as plain data: what each added, and what they come to together.

/**
 * @typedef {[string[], string[]]} Row the parts of the key, and the cells
 * @typedef {{ title: string, unit: string, frames: [string, number, number][], nodes: number[] }}
 *   Stacks
 * @typedef {{ time: number, fresh: boolean, rows: Row[], profile?: Stacks }} Printing
 * @typedef {{ name: string, keyNames: string[], kind: string, addsUp: boolean, forgotten: number,
 *   axis: [string, string][], printings: Printing[] }} MapData
 * @typedef {{ key: string[], total: number[], added: Map<number, number[]> }} Histogram
 */

/** @param {string} text */
const isInteger = (text) => /^(-?\d+|0x[\da-f]+)$/.test(text);
/** @param {string[]} key */
const keyText = (key) => key.join(", ");

/** @param {string | bigint} a @param {string | bigint} b */
const compareCells = (a, b) => (a < b ? -1 : Number(a > b));

class MapHistory {
  /** @param {MapData} map */
  constructor(map) {
    this.map = map;
    this.printings = map.printings;
    this.labels = map.axis.map(([, label]) => label);
    // Between two clearings the last printing includes the others.
    this.wholes = this.printings.filter(
      (_, i) => !this.printings[i + 1] || this.printings[i + 1].fresh,
    );
    this.histograms = map.kind === "histograms" ? this.gatherHistograms() : [];
  }

  gatherHistograms() {
    const position = new Map(this.map.axis.map(([id], i) => [id, i]));
    /** @type {Map<string, Histogram & { last: number[], era: number }>} */
    const byKey = new Map();
    let era = 0;
    this.printings.forEach(({ fresh, rows }, index) => {
      era += Number(fresh);
      for (const [key, [first, ...cells]] of rows) {
        const id = JSON.stringify(key),
          counts = this.labels.map(() => 0),
          start = position.get(first) || 0;
        cells.forEach((count, i) => (counts[start + i] = Number(count)));
        const known = byKey.get(id) || {
          key,
          total: counts.map(() => 0),
          added: new Map(),
          last: counts,
          era: -1,
        };
        const goesOn = known.era === era && counts.every((count, i) => count >= known.last[i]);
        const added = goesOn ? counts.map((count, i) => count - known.last[i]) : counts;
        added.forEach((count, i) => (known.total[i] += count));
        // After forgotten printings, the first that is left holds all of their counts.
        if (index || fresh || !this.map.forgotten) known.added.set(index, added);
        byKey.set(id, Object.assign(known, { last: counts, era }));
      }
    });
    return [...byKey.values()];
  }

  /**
   * The rows of all printings, added up.
   * @returns {Row[]}
   */
  summedRows() {
    /** @type {Map<string, bigint>} */
    const sums = new Map();
    for (const { rows } of this.wholes) {
      for (const [key, [value]] of rows) {
        const id = JSON.stringify(key);
        sums.set(id, (sums.get(id) || BigInt(0)) + BigInt(value));
      }
    }
    return [...sums].map(([id, total]) => [JSON.parse(id), [String(total)]]);
  }

  /**
   * One profile of several printings. The flame graph merges frames of the same name.
   * @param {Printing[]} printings
   */
  joinedStacks(printings) {
    /** @type {Stacks} */
    const joined = { title: this.map.name, unit: "", frames: [], nodes: [] };
    for (const { profile } of printings) {
      if (!profile) continue;
      profile.nodes.forEach((number, i) =>
        joined.nodes.push(i % 3 === 1 ? number + joined.frames.length : number),
      );
      for (const frame of profile.frames) joined.frames.push(frame);
    }
    return joined;
  }
}
