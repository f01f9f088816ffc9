// Large parts of the page are scripts beside it, each of which hands over one string.
const attachmentFolder = find("[data-attachments]")?.dataset.attachments;
// Their markup comes from the same escaping templates as the page's own.
const asGiven = { createHTML: (html) => html, createScriptURL: (address) => address };
const trusted = globalThis.trustedTypes?.createPolicy("attachments", asGiven) ?? asGiven;

async function attachment(name) {
  const script = element("script", { src: trusted.createScriptURL(`${attachmentFolder}/${name}`) });
  await new Promise((settle) => document.head.append(Object.assign(script, { onload: settle, onerror: settle })));
  script.remove();
  return script.attachment;
}

function sayMissing(place) {
  const cure = find("#review") ? "Is skilleval review running? If so, reload." : `The folder ${decodeURIComponent(attachmentFolder)} must be beside this page.`;
  if (!place.nextElementSibling?.matches(".missing")) place.after(element("small", { className: "missing fail", textContent: `This could not be loaded. ${cure}` }));
}

async function load(place) {
  const { html, bytes, type } = place.dataset;
  const content = await attachment(html ?? bytes);
  if (content === undefined) {
    sayMissing(place);
    place.remove();
  } else if (html) {
    place.className = "";
    place.innerHTML = trusted.createHTML(content);
    loadWhenNear(place);
  } else {
    // Never a blob address: opened in a tab, an SVG would run there on the site's origin.
    place.src = `data:${type};base64,${content}`;
  }
}

const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearness.unobserve(target);
      load(target);
    }
  },
  { rootMargin: "3000px" },
);

function loadWhenNear(within) {
  for (const place of findAll("[data-html], img[data-bytes]", within)) nearness.observe(place);
}

async function download(link) {
  const content = await attachment(link.dataset.bytes);
  if (content === undefined) return sayMissing(link);
  const bytes = Uint8Array.fromBase64?.(content) ?? Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  element("a", { href, download: link.download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-bytes]");
  if (!link) return;
  event.preventDefault();
  download(link);
});
loadWhenNear(document);
