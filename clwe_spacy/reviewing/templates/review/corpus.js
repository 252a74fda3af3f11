// The page's records ("items"), dialogues and tasks, as reviewing/items.py serialises them.
// An item's `key` is a hash of its id and text. A merged answer is an item too, with a `host`.

class Corpus {
  constructor({ tasks, items, dialogues }) {
    Object.assign(this, { tasks, items, dialogues });
    this.byKey = new Map(items.map((item) => [item.key, item]));
    this.size = items.filter((item) => !item.merged).length;
    const itemsByLanguage = Map.groupBy(items.filter(({ lang }) => lang), ({ lang }) => lang);
    this.languages = [...itemsByLanguage].sort(([, a], [, b]) => b.length - a.length).map(([code]) => code); // most frequent first
    for (const dialogue of dialogues) Object.assign(dialogue, { items: [], speakers: new Set() });
    for (const item of items) {
      item.dialogue = dialogues[item.dialogue];
      for (const part of item.absorbed ?? []) {
        part.item = this.byKey.get(part.key);
        if (part.item) part.item.host = item;
      }
      if (!item.dialogue || item.merged) continue;
      item.dialogue.items.push(item);
      for (const { speaker } of [item, ...(item.absorbed ?? [])]) item.dialogue.speakers.add(speaker);
    }
    for (const dialogue of dialogues) {
      dialogue.speakers = [...dialogue.speakers].sort();
      // A dialogue's items are in time order, whatever the order of the list.
      dialogue.isTimed = dialogue.items.every(({ start }) => start != null);
      if (dialogue.isTimed) dialogue.items.sort((a, b) => a.start - b.start);
      dialogue.items.forEach((item, index) => (item.turnIndex = index));
    }
  }

  getTask(name) {
    const { tasks } = this;
    return tasks.find((task) => task.name === name) ?? tasks.find((task) => foldCase(task.name) === foldCase(name));
  }

  // Returns the item with this id and, if `text` is given, this text apart from case and spacing.
  find(id, text) {
    this.byId ??= Map.groupBy(this.items, (item) => item.id);
    const candidates = this.byId.get(String(id)) ?? [];
    const normalize = (value) => foldCase(value).normalize("NFKC").replace(/\s+/g, " ");
    return candidates.find((item) => !text || text === item.text) ?? candidates.find((item) => normalize(text) === normalize(item.text));
  }
}

function hasLaugh(item) {
  return item.laughs || item.absorbed?.some((part) => part.laughs);
}
