// `fix` is the reference repair, as [wrong text, right text]. Each of `cases` is [call, expected value].
export default {
  'sum-skips-first': {
    source: `export function sum(values: number[]): number {
  let total = 0;
  for (let i = 1; i < values.length; i++) {
    total += values[i];
  }
  return total;
}`,
    fix: ['i = 1', 'i = 0'],
    cases: [
      ['sum([1, 2, 3])', '6'],
      ['sum([])', '0'],
    ],
  },
  'sorts-as-text': {
    source: `export function ascending(values: number[]): number[] {
  return [...values].sort();
}`,
    fix: ['sort()', 'sort((a, b) => a - b)'],
    cases: [
      ['ascending([10, 9, 1])', '[1, 9, 10]'],
      ['ascending([-1, -2])', '[-2, -1]'],
    ],
  },
  'missing-await': {
    source: `export async function doubled(load: () => Promise<number>): Promise<number> {
  const value = load();
  return value * 2;
}`,
    fix: ['= load()', '= await load()'],
    cases: [['await doubled(async () => 4)', '8']],
  },
  'possibly-undefined': {
    source: `export function countWords(words: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const word of words) {
    counts.set(word, counts.get(word) + 1);
  }
  return counts;
}`,
    fix: ['counts.get(word)', '(counts.get(word) ?? 0)'],
    cases: [['[...countWords(["a", "b", "a"])]', '[["a", 2], ["b", 1]]']],
  },
  'replaces-once': {
    source: `export function slug(title: string): string {
  return title.trim().toLowerCase().replace(" ", "-");
}`,
    fix: ['replace(', 'replaceAll('],
    cases: [
      ['slug("A Tale of Two")', '"a-tale-of-two"'],
      ['slug(" Hi ")', '"hi"'],
    ],
  },
  'zero-is-falsy': {
    source: `export function retries(options: { retries?: number }): number {
  return options.retries || 3;
}`,
    fix: ['||', '??'],
    cases: [
      ['retries({ retries: 0 })', '0'],
      ['retries({})', '3'],
      ['retries({ retries: 5 })', '5'],
    ],
  },
  'drops-last-chunk': {
    source: `export function chunks<T>(items: T[], size: number): T[][] {
  const result: T[][] = [];
  for (let start = 0; start + size <= items.length; start += size) {
    result.push(items.slice(start, start + size));
  }
  return result;
}`,
    fix: ['start + size <=', 'start <'],
    cases: [
      ['chunks([1, 2, 3], 2)', '[[1, 2], [3]]'],
      ['chunks([1, 2], 2)', '[[1, 2]]'],
    ],
  },
};
