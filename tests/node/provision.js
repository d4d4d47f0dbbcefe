// Provisions an agent with Turnkey's own SDK. Reads the address and keys as JSON on stdin; prints what it saw.
import { readFileSync } from "node:fs";
import { Turnkey } from "@turnkey/sdk-server";

const { url, organizationId, rootKey, agentKey, escapeKey } = JSON.parse(readFileSync(0, "utf8"));
if (new URL(url).hostname !== "127.0.0.1") throw new Error("This script runs only against a stand-in on loopback.");

const client = (key) => new Turnkey({ apiBaseUrl: url, defaultOrganizationId: organizationId, ...key }).apiClient();
const apiKey = (apiKeyName, publicKey) => ({ apiKeyName, publicKey, curveType: "API_KEY_CURVE_P256" });
const root = client(rootKey);
const agent = client(agentKey);

const { userTagId } = await root.createUserTag({ userTagName: "agent", userIds: [] });
const { policyId } = await root.createPolicy({
  policyName: "agents-no-credentials",
  effect: "EFFECT_DENY",
  consensus: `approvers.any(user, user.tags.contains('${userTagId}'))`,
  condition: "activity.resource == 'CREDENTIAL'",
  notes: "",
});
const { userIds: [userId] } = await root.createUsers({
  users: [{
    userName: "scout",
    apiKeys: [apiKey("scout-key", agentKey.apiPublicKey)],
    authenticators: [],
    oauthProviders: [],
    userTags: [userTagId],
  }],
});
const whoami = await agent.getWhoami();
const denial = await agent.createApiKeys({ userId, apiKeys: [apiKey("escape", escapeKey)] }).then(
  () => null,
  ({ code, details }) => ({ code, details }),
);
const { apiKeys } = await agent.getApiKeys({ userId });

console.log(JSON.stringify({ policyId, userId, whoami, denial, apiKeys }));
