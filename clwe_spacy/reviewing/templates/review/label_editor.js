// The dialog that adds, renames, merges and removes labels. The server applies an edit, and the page then reloads.

const EDIT_NOTICE_KEY = "clwe-label-edit"; // in sessionStorage: the notice to show after the reload

class LabelEditor {
  constructor(review) {
    Object.assign(this, { review, decisions: review.decisions, store: review.decisions.store });
    this.store.onLabels = (labels) => {
      const hasChanged = JSON.stringify(labels) !== JSON.stringify(review.task.labels);
      if (hasChanged && !this.isBusy && !this.store.pending.size) this.reloadPage(["The labels were edited in another tab."]);
    };
    $("label-add").onsubmit = (event) => {
      event.preventDefault();
      const name = $("label-name").value.trim();
      this.applyEdit(null, name, `Added the label “${name}”.`);
    };
    const notice = readStorage("sessionStorage", EDIT_NOTICE_KEY);
    writeStorage("sessionStorage", EDIT_NOTICE_KEY, null);
    if (notice) showNotice(...notice);
  }

  open() {
    const { corpus, task } = this.review;
    const usages = Map.groupBy(corpus.items.flatMap((item) => toList(this.review.getLabel(item))), (name) => name);
    $("label-rows").replaceChildren(...task.labels.map((name) => this.renderRow(name, usages.get(name)?.length ?? 0)));
    $("label-error").textContent = "";
    $("label-editor").showModal();
    $("label-name").focus();
  }

  renderRow(name, recordCount) {
    const input = Object.assign(createElement("input"), { value: name, required: true, ariaLabel: `New name of ${name}` });
    const [submitButton, removeButton] = [createElement("button", "rename", "Rename"), createElement("button", "remove", "Remove")];
    const form = createElement("form", "", input, createElement("span", "note", formatCount(recordCount, "record")), submitButton, removeButton);
    const findMergeTarget = () => this.review.task.labels.find((other) => other !== name && foldCase(other) === foldCase(input.value));
    form.dataset.label = name;
    input.oninput = () => (submitButton.textContent = findMergeTarget() ? "Merge" : "Rename");
    form.onsubmit = (event) => {
      event.preventDefault();
      const [newName, target] = [input.value.trim(), findMergeTarget()];
      if (newName !== name) this.applyEdit(name, newName, target ? `Merged “${name}” into “${target}”.` : `Renamed “${name}” to “${newName}”.`);
    };
    removeButton.type = "button";
    removeButton.onclick = () => this.applyEdit(name, null, `Removed the label “${name}” from ${formatCount(recordCount, "record")}.`);
    return form;
  }

  async applyEdit(oldName, newName, description) {
    const stamp = createRandomId();
    const error = await this.sendEdit("labels", { old_name: oldName, new_name: newName, stamp });
    if (error) return ($("label-error").textContent = error);
    this.decisions.pushStep({ labelEditStamp: stamp });
    this.reloadPage([`${description} Press u to undo.`]);
  }

  // Returns whether the last undo step is a label edit, and if so reverts it.
  undoEdit() {
    const stamp = this.decisions.history.at(-1)?.labelEditStamp;
    if (!stamp || this.isBusy) return Boolean(stamp);
    this.decisions.popStep();
    this.sendEdit("labels/undo", { stamp }).then((error) => (error ? showNotice(error) : this.reloadPage(["The label edit is undone."])));
    return true;
  }

  // Sends `body` once all decisions are saved. Returns an error message, or nothing if the page must now reload.
  async sendEdit(path, body) {
    if (this.isBusy) return "The previous edit is still being saved.";
    this.isBusy = true;
    try {
      await this.store.flush();
      await sendRequest(path, body);
    } catch (error) {
      this.isBusy = false;
      return error.message;
    }
  }

  reloadPage(notice) {
    this.isBusy = true;
    writeStorage("sessionStorage", EDIT_NOTICE_KEY, notice);
    location.reload();
  }
}
