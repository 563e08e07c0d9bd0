// The entries have the form that typescript.mjs describes.
export default {
  'floor-division': {
    source: `def mean(values):
    return sum(values) // len(values)`,
    fix: ['//', '/'],
    cases: [
      ['mean([1, 2])', '1.5'],
      ['mean([4])', '4'],
    ],
  },
  'shared-default': {
    source: `def with_tag(tag, tags=[]):
    tags.append(tag)
    return tags`,
    fix: ['tags.append(tag)', 'tags = [*tags, tag]'],
    cases: [
      ['[with_tag("a"), with_tag("b")]', '[["a"], ["b"]]'],
      ['with_tag("b", ["a"])', '["a", "b"]'],
    ],
  },
  'range-stops-short': {
    source: `def factorial(n):
    result = 1
    for factor in range(1, n):
        result *= factor
    return result`,
    fix: ['1, n)', '1, n + 1)'],
    cases: [
      ['factorial(4)', '24'],
      ['factorial(0)', '1'],
    ],
  },
  'sort-returns-none': {
    source: `def by_length(words):
    return words.sort(key=len)`,
    fix: ['words.sort(', 'sorted(words, '],
    cases: [['by_length(["ccc", "a", "bb"])', '["a", "bb", "ccc"]']],
  },
  'missing-key': {
    source: `def group_by_initial(names):
    groups = {}
    for name in names:
        groups[name[0]].append(name)
    return groups`,
    fix: ['groups[name[0]]', 'groups.setdefault(name[0], [])'],
    cases: [['group_by_initial(["al", "bo", "ann"])', '{"a": ["al", "ann"], "b": ["bo"]}']],
  },
  'century-rule': {
    source: `def is_leap_year(year):
    return year % 4 == 0 and year % 100 != 0`,
    fix: ['!= 0', '!= 0 or year % 400 == 0'],
    cases: [
      ['is_leap_year(2000)', 'True'],
      ['is_leap_year(1900)', 'False'],
      ['is_leap_year(2024)', 'True'],
    ],
  },
  'search-misses-edge': {
    source: `def index_of(ordered, target):
    low, high = 0, len(ordered) - 1
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] == target:
            return middle
        if ordered[middle] < target:
            low = middle + 1
        else:
            high = middle - 1
    return -1`,
    fix: ['low < high', 'low <= high'],
    cases: [
      ['index_of([1, 3, 5], 5)', '2'],
      ['index_of([1, 3, 5], 1)', '0'],
      ['index_of([1, 3], 4)', '-1'],
    ],
  },
};
