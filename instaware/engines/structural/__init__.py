"""Engines that work only on formulas with some structure, and write no proof."""
