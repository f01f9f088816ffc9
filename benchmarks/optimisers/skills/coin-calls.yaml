description: Calls a numbered coin toss. Use when asked for heads or tails.
body: |
  # Coin calls

  Call the coin toss. Reply with one word, heads or tails.

  Q: Toss 12: heads or tails?
  A: heads

  Q: Toss 47: heads or tails?
  A: tails
train:
  'Toss 621: heads or tails?': heads
  'Toss 539: heads or tails?': tails
  'Toss 578: heads or tails?': tails
  'Toss 136: heads or tails?': tails
  'Toss 607: heads or tails?': tails
  'Toss 187: heads or tails?': heads
  'Toss 283: heads or tails?': tails
  'Toss 993: heads or tails?': tails
  'Toss 725: heads or tails?': heads
  'Toss 481: heads or tails?': heads
  'Toss 995: heads or tails?': tails
  'Toss 727: heads or tails?': heads
  'Toss 650: heads or tails?': tails
  'Toss 308: heads or tails?': heads
  'Toss 833: heads or tails?': heads
  'Toss 806: heads or tails?': heads
held_out:
  'Toss 396: heads or tails?': tails
  'Toss 889: heads or tails?': heads
  'Toss 183: heads or tails?': tails
  'Toss 397: heads or tails?': heads
  'Toss 431: heads or tails?': heads
  'Toss 256: heads or tails?': tails
  'Toss 413: heads or tails?': heads
  'Toss 878: heads or tails?': heads
  'Toss 233: heads or tails?': tails
  'Toss 861: heads or tails?': tails
  'Toss 779: heads or tails?': tails
  'Toss 950: heads or tails?': heads
  'Toss 744: heads or tails?': heads
  'Toss 647: heads or tails?': heads
  'Toss 206: heads or tails?': tails
  'Toss 292: heads or tails?': tails
sealed:
  'Toss 538: heads or tails?': heads
  'Toss 306: heads or tails?': heads
  'Toss 848: heads or tails?': heads
  'Toss 389: heads or tails?': tails
  'Toss 930: heads or tails?': tails
  'Toss 200: heads or tails?': heads
  'Toss 831: heads or tails?': tails
  'Toss 448: heads or tails?': tails
  'Toss 938: heads or tails?': tails
  'Toss 835: heads or tails?': heads
  'Toss 619: heads or tails?': heads
  'Toss 972: heads or tails?': heads
  'Toss 363: heads or tails?': tails
  'Toss 661: heads or tails?': tails
  'Toss 683: heads or tails?': tails
  'Toss 230: heads or tails?': tails
  'Toss 307: heads or tails?': tails
  'Toss 194: heads or tails?': heads
  'Toss 454: heads or tails?': tails
  'Toss 442: heads or tails?': heads
  'Toss 127: heads or tails?': tails
  'Toss 862: heads or tails?': tails
  'Toss 166: heads or tails?': tails
  'Toss 640: heads or tails?': tails
  'Toss 555: heads or tails?': heads
  'Toss 429: heads or tails?': tails
  'Toss 356: heads or tails?': tails
  'Toss 792: heads or tails?': heads
  'Toss 212: heads or tails?': tails
  'Toss 541: heads or tails?': tails
  'Toss 682: heads or tails?': tails
  'Toss 376: heads or tails?': heads
  'Toss 432: heads or tails?': tails
  'Toss 780: heads or tails?': tails
  'Toss 475: heads or tails?': tails
  'Toss 794: heads or tails?': heads
  'Toss 754: heads or tails?': tails
  'Toss 319: heads or tails?': heads
  'Toss 947: heads or tails?': heads
  'Toss 716: heads or tails?': heads
  'Toss 507: heads or tails?': heads
  'Toss 690: heads or tails?': tails
  'Toss 316: heads or tails?': tails
  'Toss 434: heads or tails?': heads
  'Toss 350: heads or tails?': heads
  'Toss 388: heads or tails?': tails
  'Toss 696: heads or tails?': tails
  'Toss 903: heads or tails?': heads
  'Toss 858: heads or tails?': heads
  'Toss 572: heads or tails?': heads
  'Toss 543: heads or tails?': heads
  'Toss 314: heads or tails?': heads
  'Toss 761: heads or tails?': heads
  'Toss 165: heads or tails?': tails
  'Toss 520: heads or tails?': tails
  'Toss 763: heads or tails?': heads
  'Toss 951: heads or tails?': heads
  'Toss 931: heads or tails?': heads
  'Toss 391: heads or tails?': heads
  'Toss 678: heads or tails?': tails
  'Toss 902: heads or tails?': heads
  'Toss 718: heads or tails?': tails
  'Toss 403: heads or tails?': heads
  'Toss 728: heads or tails?': heads
