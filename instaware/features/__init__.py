"""Instance features in three groups, cheapest first. docs/features.md defines each."""
