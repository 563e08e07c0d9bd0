// Keeps a scrolling box at its end while its content grows, until the user scrolls up by any amount.

import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Scroll positions are fractions on a zoomed screen. */
const AT_END_PX = 2;

export function useFollow(box: RefObject<HTMLElement | null>): [isFollowing: boolean, follow: (on: boolean) => void] {
  const [isFollowing, show] = useState(true);
  const live = useRef({ isFollowing: true, top: 0 }).current;

  function follow(on: boolean) {
    live.isFollowing = on;
    live.top = box.current?.scrollTop ?? 0;
    show(on);
  }

  function notice(element: HTMLElement) {
    const { scrollTop, scrollHeight, clientHeight } = element;
    const isAtEnd = scrollHeight - scrollTop - clientHeight <= AT_END_PX;
    if (scrollTop < live.top && !isAtEnd) follow(false);
    else if (scrollTop > live.top && isAtEnd) follow(true);
    live.top = scrollTop;
  }

  function pin() {
    const element = box.current;
    if (!element || !live.isFollowing) return;
    // The user may have scrolled since the last scroll event.
    notice(element);
    if (!live.isFollowing) return;
    element.scrollTop = element.scrollHeight;
    live.top = element.scrollTop;
  }

  useLayoutEffect(pin);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    element.addEventListener('scroll', () => notice(element), { passive: true });
    element.addEventListener('wheel', ({ deltaY }) => deltaY < 0 && element.scrollTop > 0 && follow(false), {
      passive: true,
    });
    const observer = new ResizeObserver(pin);
    for (const observed of [element, ...element.children]) observer.observe(observed);
    return () => observer.disconnect();
  }, []);
  return [isFollowing, follow];
}
