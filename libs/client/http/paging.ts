/** `left` is how many items are still wanted. */
type FetchPage<Item> = (
  cursor: string | null,
  left: number,
) => Promise<{ items: Item[]; nextCursor: string | null }>;

/** The items of a paged list. A page is fetched only once the one before it has been read. */
export async function* eachItem<Item>(fetchPage: FetchPage<Item>, most = Infinity): AsyncGenerator<Item> {
  let cursor: string | null = null;
  let left = most;
  do {
    const page = await fetchPage(cursor, left);
    yield* page.items;
    left -= page.items.length;
    cursor = page.nextCursor;
  } while (cursor !== null && left > 0);
}

export async function allItems<Item>(fetchPage: FetchPage<Item>, most?: number): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of eachItem(fetchPage, most)) items.push(item);
  return items;
}
