// Lets the sandboxed frames of dsh's plugins load their files through the gateway.
//
// A plugin's sandboxed frame is another site to the browser, and gets none of this page's cookies.
// One such frame, hidden, fetches the cookie that all the others will then send.

// Browsers keep that kind of cookie in a secure context only.
if (isSecureContext) {
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.hidden = true;
  frame.src = "/gateway/preview";
  frame.addEventListener("load", () => frame.remove());
  document.documentElement.append(frame);
}
