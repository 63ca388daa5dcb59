version = 1

[[function]]
file = "/src/coin.c"
name = "main"
checksum = "de279b8630fb2a53"
calls = 1
conditionals = [
  { line = 12, column = 23, ways = [1, 20000], misses = 1 },
  { line = 13, column = 59, ways = [0, 20000, 0] },
]
loops = [
  { line = 12, column = 23, entries = 1, trips = 20001 },
]

[[function]]
file = "/src/coin.c"
name = "score"
checksum = "151c552b02f6fcf9"
calls = 1
conditionals = [
  { line = 4, column = 23, ways = [1, 20000], misses = 1 },
  { line = 5, column = 23, ways = [10000, 10000], misses = 4 },
]
loops = [
  { line = 4, column = 23, entries = 1, trips = 20001 },
]
