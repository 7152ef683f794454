// Apart from the schemas, so that the command can page without loading TypeBox.
export const MAX_PAGE_ITEMS = 100;
