// The state of the page (the task, the list and its cursor), and the parts that show it.

class Review {
  laughDonor = null; // the item whose laugh the user is about to give to another
  onCursorMove = () => {};
  renderExplanation = () => null; // set by the served page

  // `model.predict(task, item)` returns predictions. The cursor position is stored in `positionStorage`.
  constructor(corpus, store, model, positionStorage) {
    Object.assign(this, { corpus, model, positionStorage });
    this.task = corpus.tasks[0];
    this.decisions = new Decisions(store);
    this.filters = new Filters(this, (field) => this.handleFilterChange(field));
    this.timeline = new Timeline($("timeline"), (item) => this.jumpTo(item));
    const renderItem = (item, previousItem, isCurrent) => buildRow(item, this.getRowState(item, isCurrent), previousItem);
    this.list = new RowList($("list"), renderItem, (item) => this.handleCursorMove(item));
    this.positionKey = `clwe-position:${store.viewId}`;
    store.onChange = (entries) => this.handleDecisionChanges(entries);
  }

  start(defaultFilters = {}) {
    const position = readStorage(this.positionStorage, this.positionKey);
    const item = this.corpus.byKey.get(position?.key); // none if the page now shows another corpus
    this.setTask((item && this.corpus.getTask(position.task)) ?? this.task);
    this.filters.values = item ? position.filters : defaultFilters;
    this.refresh(item);
    $("list").focus({ preventScroll: true });
  }

  getDecision(item) {
    return this.decisions.get(this.task, item);
  }

  getLabel(item) {
    const decision = this.getDecision(item);
    return decision === REMOVED_LABEL ? undefined : (decision ?? item.labels?.[this.task.name]);
  }

  getPrediction(item) {
    return this.model.predict(this.task, item);
  }

  getDecisionMeta(item) {
    return this.decisions.getEntry({ task: this.task.name, key: item.key })?.meta;
  }

  // If a laugh labels `item`, returns the item that the rules gave that laugh to: `item` itself, unless it was moved.
  getLaughOrigin(item) {
    if (this.task.name !== "humour" || this.getLabel(item) !== "humorous") return;
    const originId = this.getDecisionMeta(item)?.cause_of;
    const origin = originId ? this.corpus.find(originId) : item;
    return origin?.cause && origin;
  }

  getRowState(item, isCurrent) {
    const { task } = this;
    const answers = (item.absorbed ?? []).map((part) => part.item).filter(Boolean);
    const splitAnswers = answers.filter((answer) => this.getDecision(answer) !== undefined);
    return {
      task,
      isCurrent,
      showsLanguage: !item.dialogue || this.corpus.languages.length > 1,
      laughOrigin: this.getLaughOrigin(item),
      laughDonor: this.laughDonor,
      explanation: isCurrent && this.renderExplanation(item, this.getPrediction(item)),
      label: this.getLabel(item),
      decision: this.getDecision(item),
      isSaving: this.decisions.isSaving(task, item),
      prediction: this.getPrediction(item),
      splitAnswers,
      // Only a label for the task whose rule merged an answer makes it a record again.
      splittableAnswer: item.rules?.[task.name] && answers.find((answer) => !splitAnswers.includes(answer)),
    };
  }

  setTask(task) {
    const { values } = this.filters;
    this.task = task;
    this.filters.populateOptions(task);
    this.filters.values = { ...values, label: "", prediction: "" };
    document.querySelector("[data-action=find]").hidden = task.labels.length <= LABEL_KEYS.length;
  }

  handleFilterChange(field) {
    if (field.id === "task") this.setTask(this.corpus.getTask(field.value));
    this.refresh(field.id === "task" || !field.value ? this.list.current : null);
  }

  // Reapplies the filters and moves the cursor to `target`, or to the first undecided item if `target` is hidden.
  refresh(target) {
    const items = this.filters.apply();
    let cursor = items.indexOf(target);
    if (cursor < 0 && $("order").value === "useful") cursor = items.findIndex((item) => this.getDecision(item) === undefined);
    this.list.show(items, cursor);
    this.updateProgress();
  }

  // Clears the filters if they hide the item.
  jumpTo(item) {
    if (this.list.items.includes(item)) return this.list.moveTo(this.list.items.indexOf(item));
    this.model.searchResults = null;
    this.filters.values = { order: $("order").value };
    this.refresh(item);
  }

  handleCursorMove(item) {
    this.model.pinPrediction?.(item);
    this.onCursorMove();
    this.timeline.show(item);
    document.querySelector("[data-action=laugh]").hidden = !item?.dialogue;
    document.querySelector("[data-action=play]").hidden = !item?.dialogue?.recording;
    if (item) writeStorage(this.positionStorage, this.positionKey, { key: item.key, task: this.task.name, filters: this.filters.values });
  }

  handleDecisionChanges(entries) {
    const changedItems = new Set(entries.map(({ key }) => this.corpus.byKey.get(key)));
    for (const answer of [...changedItems].filter((item) => item?.host)) this.updateAnswerRow(answer);
    this.list.redraw((item) => changedItems.has(item));
    this.updateProgress();
  }

  // A merged answer is in the list, after its host, for as long as it has a decision.
  updateAnswerRow(answer) {
    const { items, current } = this.list;
    const isSplit = this.getDecision(answer) !== undefined;
    if (isSplit === items.includes(answer) || (isSplit && !items.includes(answer.host))) return;
    const otherItems = items.filter((item) => item !== answer);
    const newItems = isSplit ? otherItems.toSpliced(otherItems.indexOf(answer.host) + 1, 0, answer) : otherItems;
    this.list.show(newItems, newItems.indexOf(current === answer ? answer.host : current));
  }

  updateProgress() {
    const reviewedCount = this.decisions.getAll().filter(({ task }) => task === this.task.name).length;
    const [visibleCount, totalCount] = [this.list.items.length, this.corpus.size];
    const prefix = visibleCount < totalCount ? `${visibleCount.toLocaleString("en")} of ` : "";
    $("progress").textContent = `${prefix}${formatCount(totalCount, "record")} · ${reviewedCount.toLocaleString("en")} reviewed`;
  }
}
