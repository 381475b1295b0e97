- IO: out
  Engine:
    Type: BP5
    StatsLevel: 1
