// Keeps the regions that are marked data-live up to date, and shows a notice while that fails.
import { morphNode } from "./morph.js";

const INTERVAL_MILLISECONDS = 1500;
const TIMEOUT_MILLISECONDS = 15_000;
const PROBLEMS = {
  401: "You are signed out, so this page is out of date. Reload it to sign in.",
  404: "This no longer exists.",
  503: "The database is not responding, so this page may be out of date. Retrying…",
};
const UNREACHABLE = "The server is not responding, so this page may be out of date. Retrying…";
const TIME_FORMAT = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "short" }); // ISO 8601's order

export function localizeTimes(root) {
  for (const time of root.querySelectorAll("time[datetime]")) time.textContent = TIME_FORMAT.format(new Date(time.dateTime));
}

function showProblem(text) {
  const notice = document.getElementById("connection");
  if (notice.textContent !== text) notice.textContent = text;
  document.body.classList.toggle("stale", Boolean(text));
}

async function refreshRegions(url, regions) {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
  if (!response.ok) return PROBLEMS[response.status] ?? UNREACHABLE;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(page);
  for (const region of regions) {
    const updated = page.getElementById(region.id);
    // Rows that moved under a pressed pointer would lose the click.
    if (updated && !region.matches(":active")) morphNode(region, updated);
  }
  return "";
}

// A region whose content was too slow for the page has a URL that includes it. If that fails, the placeholder stays.
export function loadDeferredRegions() {
  for (const region of document.querySelectorAll("[data-deferred]")) refreshRegions(region.dataset.deferred, [region]).catch(() => {});
}

export function startLiveUpdates() {
  // After a form with an error, the address is the form's action, which can't be fetched or reloaded.
  const { pageUrl } = document.body.dataset;
  if (pageUrl) history.replaceState(null, "", pageUrl);
  const url = location.href;

  async function poll() {
    const regions = document.querySelectorAll("[data-live]");
    if (!regions.length) return;
    if (!document.hidden) showProblem(await refreshRegions(url, regions).catch(() => UNREACHABLE));
    setTimeout(poll, INTERVAL_MILLISECONDS);
  }
  setTimeout(poll, INTERVAL_MILLISECONDS);
}
