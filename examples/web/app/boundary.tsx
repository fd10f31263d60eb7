import { Component, type ReactNode } from 'react';

/** Shows `fallback` if its children cannot be drawn. Without one of these, React would blank the whole page. */
export class Boundary extends Component<{ fallback: ReactNode; children: ReactNode }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError() {
    return { hasFailed: true };
  }

  override render() {
    return this.state.hasFailed ? this.props.fallback : this.props.children;
  }
}
