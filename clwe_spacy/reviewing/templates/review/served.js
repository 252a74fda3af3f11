// Starts the page that `clwe teach` serves: decisions go to its directory, and a model learns from them.

const SEARCH_DEBOUNCE_MILLISECONDS = 250; // a search by meaning starts after this pause

async function startPage(data) {
  const corpus = new Corpus(data);
  const [store, model] = [new ServerStore(), new LearningModel(corpus)];
  await store.synchronize();
  model.tabs = store.tabs;
  await model.fetchStatus().then(showModelStatus, () => {}); // the store has warned if the server is unreachable
  const review = new Review(corpus, store, model, "sessionStorage");
  store.onWriteFailure = ([first]) => review.jumpTo(corpus.byKey.get(first.key));
  const explainer = new Explainer(review, data.glossLanguages);
  review.renderExplanation = renderExplanation;
  review.onCursorMove = () => explainer.scheduleRequest();
  subscribeToModel(review, explainer);
  bindLanguageSelection(review);
  shareQueueBetweenTabs(review);
  const [actions, editor] = [makeActions(review), new LabelEditor(review)];
  bindControls(review.list, {
    ...actions,
    undo: { ...actions.undo, run: () => editor.undoEdit() || actions.undo.run() },
    editLabels: { run: () => review.task.isNumeric || editor.open(), keys: ["e"] },
    similar: { run: bindSemanticSearch(review), keys: ["n"] },
  });
  review.start({ order: "useful" });
  store.synchronize(); // reserves the first records at once
}

function subscribeToModel(review, explainer) {
  const { model, list } = review;
  let isFetching = false;
  review.decisions.store.onModel = async (version) => {
    if (version === model.version || isFetching) return;
    const previousLanguages = model.languages.join();
    isFetching = true;
    try {
      showModelStatus(await model.fetchStatus());
    } catch {
      return; // the store warns if the server is unreachable, and polls again otherwise
    } finally {
      isFetching = false;
    }
    explainer.scheduleRequest();
    if (model.languages.join() !== previousLanguages && $("order").value === "useful") return review.refresh(null);
    const wasPinned = Boolean(model.pinned?.prediction);
    model.pinPrediction(list.current);
    reorderByQueue(review);
    list.redraw((item) => item !== list.current || !wasPinned);
  };
}

function reorderByQueue(review) {
  const { model, list } = review;
  if ($("order").value === "useful" && !model.searchResults) list.reorder(model.applyQueue(list, review));
}

// Reports this tab's next records to the server, and reorders the list when other tabs open, close or move on.
function shareQueueBetweenTabs(review) {
  const { model, list } = review;
  const { store } = review.decisions;
  store.getReservedKeys = () => list.items.slice(list.cursor, list.cursor + 1 + FIXED_ROWS_AHEAD).map(({ key }) => key);
  store.onTabsChange = () => {
    model.tabs = store.tabs;
    reorderByQueue(review);
    list.redraw((item) => item !== list.current);
  };
}

// Connects the search box, and returns the action that finds records like the current one.
function bindSemanticSearch(review) {
  const { model, filters } = review;
  let [timer, latestRequestId] = [0, 0];

  async function search(item) {
    const requestId = ++latestRequestId;
    try {
      const results = await model.search($("search").value, item);
      if (requestId !== latestRequestId || !filters.isSemanticSearch) return;
      model.searchResults = results;
      showNotice();
      review.refresh(null);
    } catch (error) {
      if (requestId === latestRequestId) showNotice(error.message);
    }
  }

  filters.onSemanticSearch = () => {
    clearTimeout(timer);
    timer = setTimeout(() => filters.isSemanticSearch && search(), SEARCH_DEBOUNCE_MILLISECONDS);
  };
  return () => {
    const item = review.list.current;
    if (!item) return;
    [$("match").value, $("search").value] = ["meaning", item.text];
    search(item);
  };
}
