// The login page's script. It spends the one-time code in the link's fragment, then opens dsh.

/** A link preview or a proxy's log never sees the fragment, and only this POST spends it. */
async function logIn() {
  const code = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  const headers = { "content-type": "application/json" };
  const body = JSON.stringify({ code });
  const response = await fetch("/gateway/login", { method: "POST", headers, body });
  // Opening the same link twice is harmless in the browser that used it.
  const isLoggedIn = response.ok || (await fetch("/webui/health")).ok;
  if (!isLoggedIn) throw new Error("refused");
  location.replace("/webui");
}

function showFailure() {
  document.getElementById("working")?.setAttribute("hidden", "");
  document.getElementById("failed")?.removeAttribute("hidden");
}

logIn().catch(showFailure);
// A new link pasted over a spent one changes only the fragment.
addEventListener("hashchange", () => logIn().catch(showFailure));
