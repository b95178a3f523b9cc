"""The command-line flags that Chromium is launched with."""

# Every context is a window, whose address bar preloads two pop-up pages: a second of CPU, three times the rest.
_ADDRESS_BAR_FEATURES = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup"]
# Chromium reads only the last --disable-features, so ours repeats those that Playwright disables.
_PLAYWRIGHT_DISABLED_FEATURES = [
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "SuppressFullscreenFromUnfocusedView",
    "TcpPortRandomizationWin",
    "ThirdPartyStoragePartitioning",
    "msEdgeUpdateLaunchServicesPreferredVersion",
    "msForceBrowserSignIn",
]
DISABLE_FEATURES_FLAG = f"--disable-features={','.join(_PLAYWRIGHT_DISABLED_FEATURES + _ADDRESS_BAR_FEATURES)}"
CHROMIUM_FLAGS = [
    DISABLE_FEATURES_FLAG,
    # Traffic that Playwright doesn't intercept (web sockets, prefetches, WebRTC) goes to a nonexistent proxy.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://none.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
]
