apiVersion: skill.ooder.net/v1
kind: Skill
metadata:
  id: skill-ledger
  name: 账本
  version: 2.10
  author: Accounts
  keywords: [money, 2024]
spec:
  capability:
    address: 010
    category: biz
  capabilities:
    - id: post-entry
      name: Post
    - close-year
