// Runs in every rendered page, before the page's own scripts. It tracks pending work and triggers "load more".
(() => {
  // A page may render its reviews from a timer, after its last request. Nested timers are tracked only up to
  // MAX_TIMER_DEPTH, since a carousel or a clock never stops. A page that polls sets new top-level timers without
  // end, so timers are also tracked only until their delays add up to TIMER_BUDGET_MS. That sum is `virtualTimeMs`,
  // which waits for the rate limit don't advance.
  const MAX_TIMER_DELAY_MS = 3000;
  const MIN_TIMER_COST_MS = 100;
  const MAX_TIMER_DEPTH = 3;
  const TIMER_BUDGET_MS = 5000;
  const MAX_CLICKS_PER_STEP = 50;

  const { setTimeout: nativeSetTimeout, clearTimeout: nativeClearTimeout, requestAnimationFrame } = window;
  const pendingWork = new Set();
  let currentDepth = 0;
  let virtualTimeMs = 0;
  let budgetEndMs = TIMER_BUDGET_MS;

  window.setTimeout = (callback, delay = 0, ...args) => {
    if (typeof callback !== "function") return nativeSetTimeout(callback, delay, ...args);
    const depth = currentDepth + 1;
    const dueTimeMs = virtualTimeMs + Math.max(delay || 0, MIN_TIMER_COST_MS);
    const timerId = nativeSetTimeout(() => {
      if (pendingWork.delete(timerId)) virtualTimeMs = Math.max(virtualTimeMs, dueTimeMs);
      currentDepth = depth;
      try {
        callback(...args);
      } finally {
        currentDepth = 0;
      }
    }, delay);
    const isTracked = delay <= MAX_TIMER_DELAY_MS && depth <= MAX_TIMER_DEPTH && virtualTimeMs < budgetEndMs;
    if (isTracked) pendingWork.add(timerId);
    return timerId;
  };
  window.clearTimeout = (timerId) => {
    pendingWork.delete(timerId);
    nativeClearTimeout(timerId);
  };

  // On a busy machine a response reaches the page's scripts long after it was sent, and only the page can tell when.
  const trackPromise = (promise) => {
    pendingWork.add(promise);
    return promise.finally(() => pendingWork.delete(promise));
  };
  const { fetch: nativeFetch } = window;
  window.fetch = (...args) => trackPromise(nativeFetch(...args));
  for (const methodName of ["json", "text", "arrayBuffer", "blob"]) {
    const readBody = Response.prototype[methodName];
    Response.prototype[methodName] = function () {
      // A response with no URL was constructed by the page, and its stream may never end.
      return this.url ? trackPromise(readBody.call(this)) : readBody.call(this);
    };
  }
  const { open: nativeOpen, send: nativeSend } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (...args) {
    pendingWork.delete(this); // open() aborts a request in progress, and fires no event
    nativeOpen.apply(this, args);
  };
  XMLHttpRequest.prototype.send = function (...args) {
    nativeSend.apply(this, args);
    if (this.readyState === XMLHttpRequest.DONE) return;
    pendingWork.add(this);
    this.addEventListener("loadend", () => pendingWork.delete(this));
  };

  // A navigation would stop the parser, and lose the rest of the page.
  window.navigation?.addEventListener("navigate", (event) => {
    if (!event.destination.sameDocument) event.preventDefault();
  });
  let isParsed = false;
  window.addEventListener("DOMContentLoaded", () => { isParsed = true; }, true);

  const LOAD_MORE_PATTERN = new RegExp(
    "^\\W*((load|show|see|view)( \\d+)? more|more (reviews|comments)|daha fazla|diğer yorumlar|(voir|afficher|charger) plus" +
    "|mehr (laden|anzeigen)|weitere|(ver|cargar|mostrar) más|(ver|carregar|mostrar) mais)", "i");
  const causesNavigation = (control) => control.tagName === "A"
    ? !/^(#|javascript:|$)/.test(control.getAttribute("href") || "")
    : Boolean(control.form) && control.type === "submit";
  const isLoadMoreControl = (control) => !causesNavigation(control) && LOAD_MORE_PATTERN.test(control.textContent.trim());
  const isClickable = (control) => !control.disabled && control.getClientRects().length > 0;

  Object.defineProperty(window, "derlem", { value: {
    async isBusy() {
      // Scroll events and observers run with an animation frame. A page behind its own pop-up may get none.
      await new Promise((resolve) => {
        requestAnimationFrame(resolve);
        nativeSetTimeout(resolve, 1000);
      });
      // A page that calls window.stop() fires no DOMContentLoaded.
      return pendingWork.size > 0 || !(isParsed || document.readyState === "complete");
    },
    loadMore(selector) {
      budgetEndMs = virtualTimeMs + TIMER_BUDGET_MS;
      const controls = selector
        ? [...document.querySelectorAll(selector)]
        : [...document.querySelectorAll("button, a, [role=button]")].filter(isLoadMoreControl);
      controls.filter(isClickable).slice(-MAX_CLICKS_PER_STEP).forEach((control) => control.click());
      window.scrollTo(0, document.documentElement.scrollHeight);
      // A page that is too short to scroll fires no scroll event.
      window.dispatchEvent(new Event("scroll"));
    },
  } });
})();
