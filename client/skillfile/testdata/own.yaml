skills:
  - skillId: ocr.scan
    version: 1.10
    tags: [vision]
    inputSchema:
      properties:
        pages: {type: integer, maximum: 20}
