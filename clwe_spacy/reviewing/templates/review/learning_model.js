// The client of the server's model: its proposals, its queue and its semantic search.

const FIXED_ROWS_AHEAD = 1; // rows after the cursor that are never reordered, since the user may be reading them

class LearningModel {
  version = 0;
  languages = []; // those that the user reads
  queue = []; // the items to label next
  tabs = SINGLE_TAB; // see ServerStore
  searchResults = null; // the result of a search by meaning, while one is shown
  percentages = new Uint8Array(); // items x labels: each label's probability; all 0 where there is none

  constructor(corpus) {
    this.corpus = corpus;
    corpus.items.forEach((item, index) => (item.index = index));
  }

  predict(task, item) {
    if (this.pinned?.item === item && this.pinned.prediction) return this.pinned.prediction;
    const width = task.labels.length;
    const percentages = this.percentages.subarray(item.index * width, (item.index + 1) * width);
    if (!percentages.some(Boolean)) return storedModel.predict(task, item);
    const scores = Object.fromEntries(task.labels.map((name, index) => [name, percentages[index] / 100]));
    const best = task.labels[percentages.indexOf(Math.max(...percentages))];
    return { scores, predicted: task.isMultiLabel ? task.labels.filter((name) => scores[name] >= 0.5) : best };
  }

  // The proposal for the current item stays as it was shown, so that `a` accepts what the user has read.
  pinPrediction(item) {
    if (this.pinned?.item === item && this.pinned?.prediction) return;
    this.pinned = null;
    if (item) this.pinned = { item, prediction: this.predict(this.corpus.tasks[0], item) };
  }

  // Whether `item` is left to another tab. The open tabs divide the items among them by index.
  belongsToOtherTab(item) {
    const { index, count, reserved } = this.tabs;
    return item.index % count !== index || reserved.includes(item.key);
  }

  // Orders `items`: reviewed ones, the queue, unlabelled ones in the user's languages, other unlabelled ones, the rest.
  sortByUsefulness(items, review) {
    const [task, visibleItems] = [review.task.name, new Set(items)];
    const history = review.decisions.getAll().map(({ key }) => this.corpus.byKey.get(key));
    const unlabelledItems = items.filter((item) => item.labels?.[task] == null);
    const candidates = [...this.queue, ...unlabelledItems.filter(({ lang }) => this.languages.includes(lang)), ...unlabelledItems, ...items];
    const ownCandidates = candidates.filter((item) => !this.belongsToOtherTab(item));
    return [...new Set([...history, ...ownCandidates, ...candidates])].filter((item) => visibleItems.has(item));
  }

  // Returns `items` with this tab's part of the queue right after the cursor, and other tabs' items last.
  applyQueue({ items, cursor }, review) {
    const fixedItems = items.slice(0, cursor + 1 + FIXED_ROWS_AHEAD);
    const [queuedItems, isUndecided] = [new Set(this.queue), (item) => review.getDecision(item) === undefined];
    const { moved = [], rest = [], deferred = [] } = Object.groupBy(items.slice(fixedItems.length), (item) => {
      if (this.belongsToOtherTab(item)) return "deferred";
      return queuedItems.has(item) && isUndecided(item) ? "moved" : "rest";
    });
    moved.sort((a, b) => this.queue.indexOf(a) - this.queue.indexOf(b));
    return fixedItems.concat(moved, rest, deferred);
  }

  async fetchStatus() {
    const [status, percentages] = await Promise.all([sendRequest("model").then((r) => r.json()), sendRequest("scores").then((r) => r.arrayBuffer())]);
    [this.version, this.languages] = [status.version, status.languages];
    this.queue = status.queue.map((key) => this.corpus.byKey.get(key));
    // Just after a label edit, the server's scores are still for the old labels.
    const { items, tasks } = this.corpus;
    const hasSameLabels = JSON.stringify(status.labels) === JSON.stringify(tasks[0].labels);
    this.percentages = new Uint8Array(hasSameLabels && percentages.byteLength === items.length * status.labels.length ? percentages : 0);
    return status;
  }

  // Returns the items nearest to `item` if it is given, and otherwise to `text`.
  async search(text, item) {
    const { keys } = await (await sendRequest("search", item ? { key: item.key } : { text })).json();
    return keys.map((key) => this.corpus.byKey.get(key));
  }
}
