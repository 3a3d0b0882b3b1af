// The list of events. Only the rows on the screen exist, and the scroll bar is worked out for them.
const LIST_ROW = 18,
  TALLEST_LIST = 4e6; // browsers cannot scroll through much more

class EventList {
  /** @param {Timeline} timeline @param {(event: number, marker: number) => void} pick */
  constructor(timeline, pick) {
    this.timeline = timeline;
    this.pick = pick;
    this.frame = $("list");
    this.first = this.placedAt = 0;
    this.current = -1;
    /** The events at the markers. */
    this.marked = [-1, -1];
    this.frame.onscroll = () => {
      if (this.frame.scrollTop === this.placedAt) return;
      this.placedAt = this.frame.scrollTop;
      this.first = Math.round((this.placedAt / this.travel) * this.lastFirst);
      this.draw();
    };
  }

  get room() {
    return Math.max(Math.floor(this.frame.clientHeight / LIST_ROW) - 1, 1);
  }

  get lastFirst() {
    return Math.max(this.timeline.listed.length - this.room, 0);
  }

  get travel() {
    return Math.min(this.lastFirst * LIST_ROW, TALLEST_LIST);
  }

  /**
   * Makes an event the current one, and brings it or its place into view.
   * @param {number} event
   */
  follow(event, always = true) {
    const { listed } = this.timeline,
      position = firstWhere(listed.length, (i) => listed[i] >= event);
    if (always || position < this.first || position >= this.first + this.room)
      this.first = position - (this.room >> 1);
    this.first = Math.min(Math.max(this.first, 0), this.lastFirst);
    this.current = event;
    $("list-extent").style.height = `${this.frame.clientHeight + this.travel}px`;
    this.frame.scrollTop = (this.first / (this.lastFirst || 1)) * this.travel;
    this.placedAt = this.frame.scrollTop;
    this.draw();
  }

  draw() {
    const { timeline } = this,
      {
        strings,
        matches,
        events: { time, cpu, task, name, text },
      } = timeline;
    $("rows").replaceChildren();
    for (const event of timeline.listed.subarray(this.first, this.first + this.room)) {
      const row = element("tr", "", $("rows"));
      const cells = [
        timeline.timestamp(time[event]),
        cpu[event] < 0 ? "" : String(cpu[event]),
        timeline.taskLanes[task[event]].name,
        strings[name[event]],
        strings[text[event]],
      ];
      for (const cell of cells) element("td", cell, row);
      row.classList.toggle("current", event === this.current);
      row.classList.toggle(
        "match",
        matches[firstWhere(matches.length, (i) => matches[i] >= event)] === event,
      );
      this.marked.forEach((marked, i) => row.classList.toggle("ab"[i], marked === event));
      row.onclick = ({ shiftKey }) => this.pick(event, Number(shiftKey));
    }
  }
}
