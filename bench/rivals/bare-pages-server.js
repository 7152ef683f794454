import { createServer } from 'node:http';

// The floor for a replay: it asks Decklog for each page once, and from then on sends those bytes from memory.
const pages = new Map();
const server = createServer(async ({ url, headers: { authorization } }, response) => {
  if (!pages.has(url)) {
    const answer = await fetch(process.argv[2] + url, { headers: { authorization } });
    pages.set(url, Buffer.from(await answer.arrayBuffer()));
  }
  response.end(pages.get(url));
}).listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.once('disconnect', () => process.exit());
