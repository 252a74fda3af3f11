// Starts the page that `clwe review` writes. Decisions stay in the browser until they are saved as a file.

function startPage(data) {
  const corpus = new Corpus(data);
  const store = new BrowserStore(corpus, data);
  const review = new Review(corpus, store, storedModel, "localStorage");
  const corrections = new CorrectionsFile(review, data);
  $("file").onchange = async () => {
    await corrections.load($("file").files[0]);
    $("file").value = "";
  };
  bindControls(review.list, {
    ...makeActions(review),
    save: { run: () => corrections.save(), keys: ["s", "Control+s"] },
    load: { run: () => $("file").click() },
    newRater: { run: () => startNewRater(store) },
  });
  offerRecovery(store, (changes) => corrections.merge(changes));
  review.start();
}

// Reloads the page with an empty scope, for the next person who uses the same file in the same browser.
function startNewRater(store) {
  const unsavedCount = store.getUnsavedEntries().length;
  if (unsavedCount) return showNotice(`Save the corrections first: ${formatCount(unsavedCount, "decision")} not saved yet.`);
  store.createScope();
  location.reload();
}
