// Decisions in the directory of `clwe teach`. A decision is pending, and shown so, until the server has it on disk.
// Key presses never wait for that: decisions made during one request are sent with the next.

const POLL_INTERVAL_MILLISECONDS = 500; // for the model's progress, and decisions in other tabs
const RESPONSE_TIMEOUT_MILLISECONDS = 3000; // then a warning is shown; the request stays open, as it may yet succeed
const FLUSH_POLL_MILLISECONDS = 20;
const TOKEN = new URLSearchParams(location.search).get("token");
const SINGLE_TAB = { index: 0, count: 1, reserved: [] };

async function sendRequest(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?token=${encodeURIComponent(TOKEN)}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

class ServerStore {
  viewId = "teach";
  canRemoveLabels = true;
  entries = new Map();
  pending = new Map();
  version = -1; // of the last decisions received from the server
  tabId = createRandomId();
  tabs = SINGLE_TAB; // this tab's index among the open tabs, their count, and the item keys that the others reserve
  getReservedKeys = () => [];
  onChange = () => {};
  onTabsChange = () => {};
  onModel = () => {}; // called with the version of the server's latest model
  onLabels = () => {}; // called with the task's labels on the server
  onWriteFailure = () => {}; // called with the decisions that could not be written
  unsentEntries = [];
  isRequestOpen = false;
  hasFailedWrite = false;

  constructor() {
    setInterval(() => this.synchronize(), POLL_INTERVAL_MILLISECONDS);
    addEventListener("beforeunload", (event) => this.pending.size && event.preventDefault());
  }

  write(entries) {
    for (const entry of entries) this.pending.set(getEntryId(entry), entry);
    this.unsentEntries.push(...entries);
    this.onChange(entries);
    queueMicrotask(() => this.synchronize()); // after the action has moved the cursor
  }

  // Resolves when no decision is pending.
  async flush() {
    while (this.pending.size) await new Promise((resolve) => setTimeout(resolve, FLUSH_POLL_MILLISECONDS));
  }

  // Sends the unsent decisions and receives the server's changes. One request at a time keeps them in order.
  async synchronize() {
    if (this.isRequestOpen) return;
    this.isRequestOpen = true;
    const sentEntries = this.unsentEntries.splice(0);
    const body = { since: this.version, decisions: sentEntries, tab: this.tabId, reserved: this.getReservedKeys() };
    const timer = setTimeout(
      () => showWarning("clwe teach does not answer. Check its terminal. Decisions marked “saving…” are not on disk yet."),
      RESPONSE_TIMEOUT_MILLISECONDS,
    );
    let response;
    try {
      response = await (await sendRequest("decisions", body)).json();
    } catch (error) {
      return this.handleFailure(error, sentEntries);
    } finally {
      clearTimeout(timer);
      this.isRequestOpen = false;
    }
    this.handleResponse(response, sentEntries);
    if (this.unsentEntries.length) this.synchronize();
  }

  handleResponse({ version, decisions, tabs, model, labels }, sentEntries) {
    if (sentEntries.length) this.hasFailedWrite = false;
    showWarning(this.hasFailedWrite ? this.failureMessage : "");
    this.version = version;
    for (const entry of decisions) this.entries.set(getEntryId(entry), entry);
    for (const entry of sentEntries) {
      if (this.pending.get(getEntryId(entry)) === entry) this.pending.delete(getEntryId(entry));
    }
    if (sentEntries.length || decisions.length) this.onChange([...sentEntries, ...decisions]);
    if (JSON.stringify(tabs) !== JSON.stringify(this.tabs)) {
      this.tabs = tabs;
      this.onTabsChange();
    }
    this.onModel(model);
    this.onLabels(labels);
  }

  handleFailure(error, sentEntries) {
    const failedEntries = [...sentEntries, ...this.unsentEntries.splice(0)];
    const isDisconnected = error instanceof TypeError; // as fetch reports a failed connection
    const cause = isDisconnected ? "clwe teach does not answer. Start it again, and open the address that it prints." : error.message;
    this.hasFailedWrite ||= failedEntries.length > 0;
    if (failedEntries.length || isDisconnected || !this.hasFailedWrite) {
      const prefix = this.hasFailedWrite ? "Your last decision was not saved. " : "";
      this.failureMessage = `${prefix}${cause} All that is shown as reviewed is on disk.`;
    }
    showWarning(this.failureMessage);
    if (!failedEntries.length) return;
    this.pending.clear();
    this.onChange(failedEntries);
    this.onWriteFailure(failedEntries);
  }
}
