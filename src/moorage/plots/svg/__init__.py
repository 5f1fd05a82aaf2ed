"""Figures for web pages, as inline SVG.

Their text keeps its size on a phone, and a whole report's take less time than importing matplotlib.
"""
