"""The types of ADK's prompt optimisers that a sampler must use."""

from google.adk.agents.llm_agent import Agent
from google.adk.optimization.data_types import UnstructuredSamplingResult
from google.adk.optimization.sampler import Sampler

__all__ = ["Agent", "Sampler", "UnstructuredSamplingResult"]
