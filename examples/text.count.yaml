skillId: text.count
version: 1.2.0
name: Count
description: Counts the characters, words and lines of a text.
tags: [text]
idempotent: true
inputSchema:
  type: object
  required: [text]
  properties:
    text:
      type: string
      description: The text to measure.
      maxLength: 100000
    minWordLength:
      type: integer
      description: Words with fewer characters than this are not counted.
      minimum: 1
      maximum: 100
      default: 1
outputSchema:
  type: object
  required: [characters, words, lines]
  properties:
    characters: {type: integer, minimum: 0, description: The number of Unicode code points.}
    words: {type: integer, minimum: 0, description: The number of runs of characters between white space.}
    lines: {type: integer, minimum: 0, description: The number of lines. A final line break starts no new one.}
examples:
  - name: Only the long words
    arguments: {text: to be or not to be, minWordLength: 3}
    expect: {characters: 18, words: 1, lines: 1}
