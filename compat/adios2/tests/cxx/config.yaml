- IO: out
  Engine:
    Type: BP5
    StatsLevel: 1
  Variables:
    - Variable: packed
      Operations:
        - {Type: bzip2, blockSize100k: 2}
