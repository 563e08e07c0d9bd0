import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatCents, receipt, total } from '../build/receipt.js';

const breakfast = [
  { name: 'coffee', unitPrice: 350, quantity: 2 },
  { name: 'croissant', unitPrice: 275, quantity: 1 },
];

test('cents are shown as dollars', () => {
  assert.equal(formatCents(305), '$3.05');
});

test('an empty order is free', () => {
  assert.equal(receipt([]), 'Total: $0.00');
});

test('the total counts every item', () => {
  assert.equal(total(breakfast), 975);
});
