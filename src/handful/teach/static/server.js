// Talking to `handful teach`. The page keeps nothing of its own: it shows the last state sent.

const BUSY_MS = 250;
const IDLE_MS = 1500;

export const page = { state: null, refusal: null, isCutOff: false, onchange() {} };

let actions = Promise.resolve();
let replies = 0; // to actions, so that a poll which one has overtaken is dropped
let timer;

async function request(path, options) {
  const reply = await fetch(`api/${path}`, options).catch(() => null);
  page.isCutOff = !reply || reply.status === 403;
  if (page.isCutOff) throw new Error("handful has stopped.");
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : "That did not work. The terminal may say why.");
}

export const get = async (path) => (await request(path)).json();

export function report(error) {
  page.refusal = page.isCutOff ? null : error?.message;
  page.onchange();
}

/** Change something, after all earlier changes. `body` may be a function, called at that time. */
export function act(path, body = {}) {
  actions = actions.then(async () => {
    try {
      const json = JSON.stringify(typeof body === "function" ? body() : body);
      const headers = { "Content-Type": "application/json" };
      page.state = await (await request(path, { method: "POST", headers, body: json })).json();
      replies += 1;
      report(null);
      pollIn(BUSY_MS / 2);
      return true;
    } catch (error) {
      report(error);
      return false;
    }
  });
  return actions;
}

export async function poll() {
  const before = replies;
  const state = await get("state").catch(() => null);
  if (state && before === replies) page.state = state;
  page.onchange();
  const isBusy = state && !state.problem && (state.activity || state.learned !== state.taught);
  pollIn(isBusy && !document.hidden ? BUSY_MS : IDLE_MS);
}

function pollIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(poll, milliseconds);
}

/** A plain link would fail with no word of why. */
export async function download(path) {
  try {
    const reply = await request(`download/${path}`);
    const header = reply.headers.get("Content-Disposition");
    const [, escaped, plain] = header.match(/filename(?:\*=utf-8''(.*)|="(.*)")/);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await reply.blob());
    link.download = plain ?? decodeURIComponent(escaped);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    report(null);
  } catch (error) {
    report(error);
  }
}

/** A function that fetches `path` when its argument changes, one request at a time. */
export function watch(path, show) {
  let wanted, shown, isFetching = false;
  return async (...cause) => {
    wanted = JSON.stringify(cause);
    if (isFetching) return;
    isFetching = true;
    while (shown !== wanted) {
      shown = wanted;
      await get(path).then(show, () => {}); // the state will say what is wrong
    }
    isFetching = false;
  };
}
