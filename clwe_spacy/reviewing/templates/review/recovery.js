// Offers decisions that are in localStorage but that the page does not apply by itself: those of another page, of an
// earlier round, or of an earlier release, whose storage keys do not say which page they were made on.

const RELEASE_0_1_KEY_PATTERN = /^clwe-review:[0-9a-f]{20}:(.*)$/s; // followed by [task, id, text]
const RELEASE_0_2_KEY_PATTERN = /^clwe-decision:([^:]*):(.*)$/s; // the item key and the task
const LEGACY_SCOPE = "legacy";

// Returns the decision that release 0.1 or 0.2 stored under `storageKey`, if it fits this page.
function readLegacyEntry(corpus, storageKey) {
  let taskName, item, stored;
  if (RELEASE_0_1_KEY_PATTERN.test(storageKey)) {
    const [name, id, text] = JSON.parse(storageKey.match(RELEASE_0_1_KEY_PATTERN)[1]);
    [taskName, item, stored] = [name, corpus.find(id, text), { label: readStorage("localStorage", storageKey) }];
  } else if (RELEASE_0_2_KEY_PATTERN.test(storageKey)) {
    const [, key, name] = storageKey.match(RELEASE_0_2_KEY_PATTERN);
    [taskName, item, stored] = [name, corpus.byKey.get(key), readStorage("localStorage", storageKey)];
  }
  const task = item && corpus.getTask(taskName);
  const label = task && parseLabel(task, stored?.label);
  if (label === undefined) return;
  return { scope: LEGACY_SCOPE, task: task.name, key: item.key, label, time: 0, savedLabel: stored.isInFile ? label : null };
}

// The value is the time up to which entries of `scope` are no longer offered on this page.
function getDismissalKey(store, scope) {
  return `clwe-dismissed:${store.scope}:${scope}`;
}

function isRecoverable(store, entry) {
  const id = getEntryId(entry);
  if (entry.label === null || isSameLabel(entry.label, store.entries.get(id)?.label)) return false;
  if (entry.time <= (readStorage("localStorage", getDismissalKey(store, entry.scope)) ?? -1)) return false;
  // A saved decision is in a file. It is offered only if this page's next save might replace that file without it.
  return !isSaved(entry) || ([store.scope, LEGACY_SCOPE].includes(entry.scope) && !store.entries.has(id));
}

function describeScope(store, scope) {
  if (scope === LEGACY_SCOPE) return "a page of an earlier release";
  const fileName = readStorage("localStorage", `clwe-scope:${scope}`)?.fileName ?? "another page";
  if (scope === store.scope) return "an earlier version of this page";
  return fileName === store.fileName ? `another page named ${fileName}` : fileName;
}

// Shows one offer for each scope. `onAccept(changes)` receives { task, item, label } objects.
function offerRecovery(store, onAccept) {
  const { corpus } = store;
  let entries = [];
  store.tryStorage(() => {
    entries = Object.keys(localStorage).map((storageKey) => store.readEntry(storageKey) ?? readLegacyEntry(corpus, storageKey));
  });
  const recoverable = entries.filter((entry) => entry && isRecoverable(store, entry));
  for (const [scope, group] of Map.groupBy(recoverable, (entry) => entry.scope)) {
    const [addButton, ignoreButton] = [createElement("button", "add", "Add to this page"), createElement("button", "ignore", "Ignore")];
    const unsavedCount = group.filter((entry) => !isSaved(entry)).length;
    const message =
      `This browser has ${formatCount(group.length, "decision")} on these records ` +
      `(${unsavedCount.toLocaleString("en")} unsaved) from ${describeScope(store, scope)}, not applied here. `;
    const offer = createElement("p", "", message, addButton, " ", ignoreButton);
    const latestTime = group.reduce((latest, { time }) => Math.max(latest, time), 0);
    const dismiss = () => {
      if (!store.hasUnstoredChanges) writeStorage("localStorage", getDismissalKey(store, scope), latestTime);
      offer.remove();
    };
    ignoreButton.onclick = dismiss;
    addButton.onclick = () => {
      onAccept(group.map(({ task, key, label, meta }) => ({ task: corpus.getTask(task), item: corpus.byKey.get(key), label, meta })));
      dismiss();
    };
    $("recovery").append(offer);
  }
}
