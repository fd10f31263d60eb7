import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Boundary } from './boundary.tsx';

/** A line that opens this many quotes or lists leaves no room for its words, and thousands overflow the stack. */
const TOO_DEEP = /^[ \t]*(?:(?:>|[-+*][ \t]|\d+[.)][ \t])[ \t]*){12}/m;

function Link({ href, children }: { href?: string; children?: ReactNode }) {
  if (!/^https?:\/\//i.test(href ?? '')) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: Link,
  // Loading an image would send its address, and whatever the agent put in that, to a stranger.
  img: ({ src, alt }) => <Link href={String(src)}>Image: {alt}</Link>,
};

/** Lets each block take its direction from its own words. Code stays left to right. */
const autoDirection = () => (root: { children: { tagName?: string; properties?: object }[] }) => {
  for (const block of root.children)
    if (block.tagName !== 'pre') block.properties = { ...block.properties, dir: 'auto' };
};

/** An answer is untrusted. Its HTML is shown as text, which is what react-markdown does unless told otherwise. */
export const Markdown = memo(({ text }: { text: string }) => {
  const plain = <p className="plain">{text}</p>;
  return (
    <div className="markdown">
      {TOO_DEEP.test(text) ? (
        plain
      ) : (
        <Boundary fallback={plain}>
          <ReactMarkdown remarkPlugins={[remarkGfm]} rehypePlugins={[autoDirection]} components={components}>
            {text}
          </ReactMarkdown>
        </Boundary>
      )}
    </div>
  );
});
