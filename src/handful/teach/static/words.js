// Numbers and times as people say them.

export const number = (n) => n.toLocaleString("en");

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const range = ({ low, high }) => `${Math.round(100 * low)}–${percent(high)}`;

export function duration(seconds) {
  if (seconds < 50) return "under a minute";
  if (seconds < 90 * 60) return `about ${count(Math.round(seconds / 60), "minute")}`;
  if (seconds < 48 * 3600) return `about ${count(Math.round(seconds / 3600), "hour")}`;
  return `about ${count(Math.round(seconds / 86400), "day")}`;
}

export const gigabytes = (bytes) => `${(bytes / 1e9).toFixed(1)}\u00a0GB`;

export const place = (row, state) =>
  row.number == null ? "From your examples" : `${capital(state.table.unit)} ${number(row.number)}`;

const capital = (word) => word[0].toUpperCase() + word.slice(1);
