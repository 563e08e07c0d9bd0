export interface Item {
  name: string;
  /** The price of one, in cents. */
  unitPrice: number;
  quantity: number;
}

/** What all the items cost together, in cents. */
export function total(items: Item[]): number {
  let sum = 0;
  for (const item of items) {
    sum += item.price * item.quantity;
  }
  return sum;
}

export function formatCents(cents: number): string {
  return `$${(cents / 100).toFixed(2)}`;
}

export function receipt(items: Item[]): string {
  const lines = items.map((item) => `${item.quantity} x ${item.name} at ${formatCents(item.unitPrice)}`);
  return [...lines, `Total: ${formatCents(total(items))}`].join("\n");
}
