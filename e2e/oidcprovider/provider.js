// Runs oidc-provider on loopback for one test. It reads its configuration as a
// line of JSON, prints its issuer, and ends when its input closes.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */
/**
 * @typedef {object} Config
 * @property {string} client_id
 * @property {string} client_secret
 * @property {string} redirect_url
 * @property {boolean} claims_in_id_token
 * @property {{sub: string, name?: string}[]} accounts
 */

const input = createInterface({ input: process.stdin }).on("close", () => process.exit());
/** @type {Config} */
const config = JSON.parse((await once(input, "line"))[0]);

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

/** @param {string} value */
const escape = (value) => value.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);

/**
 * Stands in for the package's own pages, which load a font from another host.
 * @param {string} title
 * @param {string} body
 */
const page = (title, body) =>
  `<!doctype html><html lang="en"><meta charset="utf-8"><title>${title}</title><h1>${title}</h1>${body}`;

const hour = 3600;
const provider = new Provider(issuer, {
  clients: [{ client_id: config.client_id, client_secret: config.client_secret, redirect_uris: [config.redirect_url] }],
  pkce: { required: () => true },
  conformIdTokenClaims: !config.claims_in_id_token,
  claims: { email: ["email", "email_verified"], profile: ["name", "preferred_username"], groups: ["groups"] },
  findAccount(_, sub) {
    const account = config.accounts.find((a) => a.sub === sub);
    return account && { accountId: sub, claims: () => ({ email_verified: true, ...account }) };
  },
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
  ttl: { AccessToken: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
  renderError(ctx, out) {
    ctx.type = "html";
    ctx.body = page("The test provider refused", `<p>${escape(`${out.error}: ${out.error_description}`)}</p>`);
  },
});
provider.on("server_error", (_, error) => console.error(error));
provider.on("grant.error", (_, error) => console.error("refused a token:", error.error_detail ?? error.error_description));

/**
 * Offers the accounts, and signs in the chosen one, consenting to all that was asked.
 * @param {Request} request
 * @param {Response} response
 */
async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method !== "POST") {
    const buttons = config.accounts.map((a) => `<button name="sub" value="${escape(a.sub)}">${escape(a.name ?? a.sub)}</button>`);
    response.setHeader("Content-Type", "text/html");
    response.end(page("Test provider", `<form method="post">${buttons.join(" ")} <button name="deny">Deny</button></form>`));
    return;
  }
  const accountId = new URLSearchParams(await text(request)).get("sub");
  if (accountId === null) {
    await provider.interactionFinished(request, response, { error: "access_denied", error_description: "The person said no." });
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const protocol = provider.callback();
server.on("request", (request, response) => {
  // With no memory of earlier sign-ins, one browser can be several people in turn.
  request.headers.cookie &&= request.headers.cookie.split("; ").filter((c) => !c.startsWith("_session")).join("; ");
  if (!request.url.startsWith("/interaction/")) {
    protocol(request, response);
    return;
  }
  interact(request, response).catch((error) => response.writeHead(400).end(String(error)));
});
console.log(`issuer ${issuer}`);
