// One lane for each speaker, with a tick for each laugh. The scale is time, or else the count of records.

class Timeline {
  constructor(node, onSelect) {
    Object.assign(this, { node, onSelect });
  }

  show(item) {
    const dialogue = item?.dialogue;
    this.node.hidden = !dialogue;
    if (!dialogue) return;
    if (this.dialogue !== dialogue) this.draw(dialogue);
    this.node.querySelector(".cursor").style.left = this.computeOffset(item, item.host ?? item);
  }

  computeOffset(utterance, host) {
    const { items, isTimed } = this.dialogue;
    const [start, end] = isTimed ? [items[0].start, items.at(-1).start] : [0, items.length - 1];
    const fraction = ((isTimed ? utterance.start : host.turnIndex) - start) / (end - start || 1);
    return `${Math.min(Math.max(fraction, 0), 1) * 100}%`;
  }

  draw(dialogue) {
    this.dialogue = dialogue;
    const lanes = dialogue.speakers.map(() => createElement("div", "lane"));
    for (const host of dialogue.items) {
      for (const utterance of [host, ...(host.absorbed ?? [])].filter(({ laughs }) => laughs)) {
        const tick = createElement("button", "tick");
        tick.title = `${utterance.speaker} laughs${dialogue.isTimed ? ` at ${formatTime(utterance.start)}` : ""}`;
        tick.tabIndex = -1;
        tick.style.left = this.computeOffset(utterance, host);
        tick.onclick = () => this.onSelect(host);
        lanes[dialogue.speakers.indexOf(utterance.speaker)].append(tick);
      }
    }
    this.node.replaceChildren(
      createElement("span", "caption", `Laughter in ${dialogue.name}`),
      createElement("div", "names", ...dialogue.speakers.map((name) => createElement("div", "", name ?? ""))),
      createElement("div", "lanes", ...lanes, createElement("div", "cursor")),
    );
  }
}
