// Every page works without scripts. These add live updates, pickers and feedback on submitted forms.
import { enhanceForms } from "./forms.js";
import { loadDeferredRegions, localizeTimes, startLiveUpdates } from "./live.js";
import { enhancePickers } from "./pickers.js";

localizeTimes(document);
enhanceForms();
enhancePickers();
loadDeferredRegions();
startLiveUpdates();
