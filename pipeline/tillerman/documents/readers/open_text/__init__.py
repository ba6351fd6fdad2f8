"""Rewording an ODT or ODP file for the converter, so that it reads as it is shown."""
