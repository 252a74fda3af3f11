// The user's decisions and their undo history. A store persists the decisions.
//
// An entry is { task, key, label, stamp, meta }. A label of null is a cleared decision, and REMOVED_LABEL is the
// decision to remove the source's label. The stamp is unique to a decision, so that undo can detect a later one from
// another tab. `meta` may have `accepted_proposal`, or `cause_of`: the id of the record whose laugh was moved to this
// one. A store has:
//   viewId            the key under which the undo history and the cursor position are stored
//   canRemoveLabels   whether it accepts REMOVED_LABEL
//   entries           a Map from getEntryId() to the entries that it has kept
//   pending           the same for entries that it is still writing
//   write(entries)    an entry with `replaces` is written only over the entry with that stamp
//   onChange(entries) called when entries have changed

const MAX_UNDO_STEPS = 200;
const REMOVED_LABEL = "";

function getEntryId({ task, key }) {
  return `${key}:${task}`;
}

class Decisions {
  constructor(store) {
    this.store = store;
    this.historyKey = `clwe-undo:${store.viewId}`;
    this.history = readStorage("sessionStorage", this.historyKey) ?? []; // each tab has its own
  }

  getEntry({ task, key }) {
    const id = getEntryId({ task, key });
    return this.store.pending.get(id) ?? this.store.entries.get(id);
  }

  get(task, item) {
    return this.getEntry({ task: task.name, key: item.key })?.label ?? undefined;
  }

  isSaving(task, item) {
    return this.store.pending.has(getEntryId({ task: task.name, key: item.key }));
  }

  // Returns the persisted decisions, without cleared ones.
  getAll() {
    return [...this.store.entries.values()].filter(({ label }) => label != null);
  }

  // Applies `changes` as one undo step. A change is { task, item, label, meta }.
  decide(changes) {
    const stamp = createRandomId();
    const entries = changes.map(({ task, item, label, meta }) => ({ task: task.name, key: item.key, label, stamp, meta }));
    const createUndoEntry = ({ task, key }) => {
      const previousEntry = this.getEntry({ task, key });
      return { task, key, label: previousEntry?.label ?? null, stamp: previousEntry?.stamp, meta: previousEntry?.meta, replaces: stamp };
    };
    if (!entries.length) return;
    this.pushStep(entries.map(createUndoEntry));
    this.store.write(entries);
  }

  // A step is the entries that revert a decision, or a label edit (see label_editor.js).
  pushStep(step) {
    this.history = [...this.history.slice(1 - MAX_UNDO_STEPS), step];
    writeStorage("sessionStorage", this.historyKey, this.history);
  }

  popStep() {
    const step = this.history.pop();
    writeStorage("sessionStorage", this.historyKey, this.history);
    return step;
  }

  // Reverts the last step. `conflictCount` of its entries were changed in another tab since, and are not reverted.
  undo() {
    const step = this.popStep() ?? [];
    const revertibleEntries = step.filter((entry) => this.getEntry(entry)?.stamp === entry.replaces);
    this.store.write(revertibleEntries);
    return { step, conflictCount: step.length - revertibleEntries.length };
  }
}
