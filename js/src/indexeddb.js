// A persistence for browsers. A record's key is its session and its index.

import { FxError } from "./errors.js";

const RECORDS = "records";

export function indexedDbPersistence(name = "libfx") {
  let opened;

  /** `work` makes the requests. This resolves with the result of the one that it returns, once all are committed. */
  async function transact(mode, work, durability = "strict") {
    const transaction = (await (opened ??= open(name))).transaction(RECORDS, mode, { durability });
    const request = work(transaction.objectStore(RECORDS));
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => {
        // There is no error if `append` aborted it.
        const stale = !transaction.error || transaction.error.name === "ConstraintError";
        reject(stale ? new FxError("The session has changed.", "FX_FENCED") : transaction.error);
      };
    });
  }

  const whole = (session) => IDBKeyRange.bound([session, 0], [session, Infinity]);

  return {
    load: (session) => transact("readonly", (records) => records.getAll(whole(session))),
    list: () => transact("readonly", listSessions),
    remove: (session) => transact("readwrite", (records) => records.delete(whole(session))),
    append(session, index, record, barrier) {
      const add = (records) => {
        // Another page may have removed the session.
        if (index)
          records.count([session, index - 1]).onsuccess = ({ target }) => target.result || target.transaction.abort();
        return records.add(record, [session, index]);
      };
      return transact("readwrite", add, barrier ? "strict" : "relaxed");
    },
  };
}

function listSessions(records) {
  const result = [];
  records.openKeyCursor().onsuccess = ({ target: { result: cursor } }) => {
    if (!cursor) return;
    result.push(cursor.key[0]);
    cursor.continue([cursor.key[0], Infinity]);
  };
  return { result };
}

function open(name) {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(name, 1);
    request.onupgradeneeded = () => request.result.createObjectStore(RECORDS);
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
