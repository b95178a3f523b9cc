// Submits each form once, checks the size of uploads, and fills in the browser's time zone.
const RESUBMIT_DELAY_MILLISECONDS = 5000;

function blockRepeatedSubmission(event) {
  const form = event.target;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  // The user may stop the navigation, which no event reports. An upload stays busy for as long as it takes.
  if (!form.querySelector("[type=file]")) setTimeout(() => (form.ariaBusy = null), RESUBMIT_DELAY_MILLISECONDS);
}

function handleChange({ target }) {
  if (target.form) target.form.ariaBusy = null;
  if (target.dataset.maxBytes) {
    const byteCount = [...target.files].reduce((sum, file) => sum + file.size, 0);
    target.setCustomValidity(byteCount > Number(target.dataset.maxBytes) ? target.dataset.sizeError : "");
    target.reportValidity();
  }
}

export function enhanceForms() {
  document.addEventListener("submit", blockRepeatedSubmission);
  document.addEventListener("change", handleChange);
  addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));
  for (const input of document.querySelectorAll("[data-local-timezone]")) {
    input.value = Intl.DateTimeFormat().resolvedOptions().timeZone ?? input.value;
  }
  const timezoneList = document.getElementById("timezones");
  timezoneList?.append(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));
}
