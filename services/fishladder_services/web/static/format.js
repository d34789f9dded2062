// Figures as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value) => (value === null ? "" : compact.format(value));
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value, digits = 0) => (value < 0 ? "" : "+") + value.toFixed(digits);
export const elo = (value, error) => (error ? `${signed(value)} ± ${error.toFixed(0)}` : "");
export const bounds = (pair) => (pair ? `[${pair.join(", ")}]` : "");
export const bytes = (size) => (size < 1e9 ? `${(size / 1e6).toFixed(1)} MB` : `${(size / 1e9).toFixed(1)} GB`);

export function duration(seconds) {
  for (const [unit, length] of [["days", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * length) return `${(seconds / length).toFixed(1)} ${unit}`;
  }
  return `${seconds.toFixed(0)} s`;
}

export const moment = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hour12: false });
