// node libraries.js FUNCTION '{"secret": …, "headers": …, "body": …}' prints the result as JSON.
const [name, input] = process.argv.slice(2);
const { secret, headers, body } = JSON.parse(input);

const functions = {
  async linear() {
    const { LinearWebhookClient } = await import("@linear/sdk/webhooks");
    const { webhookTimestamp } = JSON.parse(body);
    const client = new LinearWebhookClient(secret);
    return client.verify(Buffer.from(body), headers["linear-signature"], webhookTimestamp);
  },
  async mux() {
    const { default: Mux } = await import("@mux/mux-node");
    await new Mux({ tokenId: "-", tokenSecret: "-" }).webhooks.verifySignature(body, headers, secret);
    return true;
  },
  async notion() {
    const { verifyWebhookSignature } = await import("@notionhq/client");
    const signature = headers["x-notion-signature"];
    return verifyWebhookSignature({ body, signature, verificationToken: secret });
  },
  async signNotion() {
    const { signWebhookPayload } = await import("@notionhq/client");
    return signWebhookPayload({ body, verificationToken: secret });
  },
  async sanity() {
    const { isValidSignature } = await import("@sanity/webhook");
    return isValidSignature(body, headers["sanity-webhook-signature"], secret);
  },
  async signSanity() {
    const { encodeSignatureHeader } = await import("@sanity/webhook");
    return encodeSignatureHeader(body, Date.now(), secret);
  },
};

console.log(JSON.stringify(await functions[name]()));
