// Saves and loads the corrections file. It is saved as JSON Lines of id, task, label and text, and cause_of for a moved laugh.

const MAX_LISTED_NAMES = 10;

class CorrectionsFile {
  // `carried` are rows of the page's built-in corrections that match none of its records. Each save includes them,
  // because it usually replaces the file that they came from.
  constructor(review, { carried, command }) {
    Object.assign(this, { review, corpus: review.corpus, decisions: review.decisions, carried, command });
  }

  getRows() {
    const decidedRows = this.decisions.getAll().map(({ task, key, label, meta }) => {
      const { id, text } = this.corpus.byKey.get(key);
      return { id, task, label, text, cause_of: meta?.cause_of };
    });
    const getRowId = ({ id, task }) => JSON.stringify([task, id]);
    const decidedIds = new Set(decidedRows.map(getRowId));
    const rows = [...this.carried.filter((row) => !decidedIds.has(getRowId(row))), ...decidedRows];
    return rows.sort((a, b) => a.task.localeCompare(b.task) || a.id.localeCompare(b.id));
  }

  save() {
    const lines = this.getRows().map((row) => `${JSON.stringify(row)}\n`);
    const link = createElement("a");
    link.href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
    link.download = "corrections.jsonl";
    link.click();
    this.decisions.store.markAllSaved();
    const advice = "Move the file to the directory in which you made this page, and apply it there: ";
    showNotice(`Saved ${formatCount(lines.length, "decision")}. ${advice}`, createElement("code", "", this.command));
  }

  // Returns `changes` for the rows that match this page, and `rejections` with a cause for the others.
  matchRows(rows) {
    const [changes, rejections] = [new Map(), []];
    for (const row of rows.filter(({ label }) => label !== "" && label !== null)) {
      const task = row.task ? this.corpus.getTask(row.task) : this.review.task;
      const item = this.corpus.find(row.id, row.text);
      const label = task && parseLabelCell(task, row.label);
      const meta = row.cause_of ? { cause_of: String(row.cause_of) } : undefined;
      if (!task) rejections.push({ cause: "for a task that this page does not have", name: row.task });
      else if (label === undefined) rejections.push({ cause: "with a label that the task does not have", name: formatLabel(row.label) });
      else if (!item) rejections.push({ cause: "with an id and text that are not on this page", name: row.id });
      else changes.set(getEntryId({ task: task.name, key: item.key }), { task, item, label, meta });
    }
    return { changes: [...changes.values()], rejections };
  }

  async load(file) {
    let rows;
    try {
      rows = parseCorrections(await file.text(), this.corpus);
    } catch (error) {
      return showNotice(`${file.name} is not a corrections file in JSON Lines or CSV (${error.message}). Nothing was loaded.`);
    }
    const { changes, rejections } = this.matchRows(rows);
    const notes = [...Map.groupBy(rejections, ({ cause }) => cause)].map(([cause, group]) => {
      const names = formatNames([...new Set(group.map(({ name }) => name))]);
      return createElement("p", "", `Left out ${formatCount(group.length, "row")} ${cause}, so keep that file: ${names}`);
    });
    this.merge(changes, notes);
  }

  // Applies the `changes` that conflict with no decision on this page, and reports the conflicts after `notes`.
  merge(changes, notes = []) {
    const { additions = [], conflicts = [] } = Object.groupBy(changes, ({ task, item, label }) => {
      const current = this.decisions.get(task, item);
      if (current === undefined) return "additions";
      return isSameLabel(current, label) ? "duplicates" : "conflicts";
    });
    this.applyChanges(additions);
    const conflictNotes = conflicts.length ? [this.renderConflicts(conflicts)] : [];
    showNotice(`Loaded ${formatCount(changes.length - conflicts.length, "decision")}.`, ...notes, ...conflictNotes);
  }

  applyChanges(changes) {
    this.decisions.decide(changes);
    this.review.refresh(this.review.list.current);
  }

  renderConflicts(conflicts) {
    const describeConflict = ({ task, item, label }) =>
      `${item.id} (here ${formatLabel(this.decisions.get(task, item))}, loaded ${formatLabel(label)})`;
    const button = createElement("button", "", "Take the loaded labels instead");
    button.onclick = () => {
      this.applyChanges(conflicts);
      showNotice(`Replaced ${formatCount(conflicts.length, "decision")}.`);
    };
    const heading = `Kept yours in ${formatCount(conflicts.length, "conflict")}`;
    return createElement("p", "", `${heading}: ${formatNames(conflicts.map(describeConflict))} `, button);
  }
}

function formatNames(names) {
  const remainder = names.length > MAX_LISTED_NAMES ? `, and ${names.length - MAX_LISTED_NAMES} more` : "";
  return names.slice(0, MAX_LISTED_NAMES).join(", ") + remainder;
}
